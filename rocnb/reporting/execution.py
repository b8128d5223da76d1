"""Run notebooks with papermill, in kernels of this very interpreter."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import ExitStack, contextmanager
from itertools import islice
from threading import Thread, Timer
from typing import Any, Protocol

import nbformat
import papermill

from rocnb.errors import EmptyGroupError, InputError, ReportError, interface_in_use, spelling
from rocnb.handover import Inputs
from rocnb.progress import progress_bar
from rocnb.reporting.kernel import Kernel, kernel_count, open_kernel

_START_AFRESH = """from rocnb.show import telling
telling.own_templates = {!r}
telling.subject = telling.Subject()
get_ipython().reset(new_session=False)"""
_SECONDS_TO_START = 24 * 3600  # a kernel that dies is noticed at once, so a slow one is waited for
_SECONDS_UNANNOUNCED = 20
_WAITING = "Waiting for Python to start, which a network drive or a virus scanner can slow down"

# Its log repeats what the errors raised here say.
logging.getLogger("papermill").addHandler(logging.NullHandler())


def as_notebook(cells: Sequence[Any]) -> Any:
    """Return cells as a notebook that Jupyter can open."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": kernel})


class Runnable(Protocol):
    """A notebook's cells. ``effort`` is roughly how long they take beside the others'."""

    cells: list[Any]

    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def effort(self) -> float: ...


def _run_in_one_kernel(
    sections: Sequence[Runnable],
    kernel: Kernel,
    taken_by: dict[int, Kernel],
    templates: Mapping[str, str],
    on_cell: Callable[[str], None],
) -> None:
    """Run each section that no other kernel has taken, and put the executed cells back into it."""
    cells, owners = [], []
    for section in sections:
        cells += [nbformat.v4.new_code_cell(_START_AFRESH.format(dict(templates))), *section.cells]
        owners += [section] * (len(section.cells) + 1)
    cells.append(nbformat.v4.new_code_cell("pass"))  # to see that the last section ran to its end
    reached, has_ended = 0, False

    def starting(cell: Any, cell_index: int) -> None:
        nonlocal reached, has_ended
        if cell_index == len(owners):
            has_ended = True
        elif taken_by.setdefault(id(owners[cell_index]), kernel) is kernel:
            reached = cell_index
            on_cell(owners[reached].title)
        else:
            cell.source = ""  # which is skipped

    def failed(reason: str) -> str:
        return f"Section “{owners[reached].title}” ({owners[reached].name}) failed: {reason}"

    try:
        executed = papermill.execute_notebook(
            as_notebook(cells),
            None,
            progress_bar=False,
            request_save_on_cell_execute=False,
            km=kernel,
            start_timeout=_SECONDS_TO_START,
            store_widget_state=False,
            on_cell_start=starting,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in (InputError.__name__, EmptyGroupError.__name__):
            raise InputError(failed(error.evalue)) from None
        raise ReportError(failed(f"{error.ename}: {error.evalue}")) from error
    except RuntimeError as error:  # the kernel died, or never started
        raise ReportError(failed(f"{error}. Memory may have run out.")) from error
    finally:
        for client in kernel.clients:
            client.stop_channels()
    if not has_ended:  # papermill takes sys.exit() for success
        raise ReportError(failed("it exited before its last cell."))
    results = iter(executed.cells)
    for section in sections:
        _, *own = islice(results, len(section.cells) + 1)
        if taken_by[id(section)] is kernel:
            section.cells = list(map(_without_traces, own))


def _without_traces(cell: Any) -> Any:
    """Drop timestamps, and warnings, which would quote paths of this computer."""
    cell.metadata = nbformat.from_dict({"tags": list(cell.metadata.tags)})
    if cell.cell_type == "code":
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return cell


def _renumber(sections: Sequence[Runnable]) -> None:
    """Number the cells in reading order, so that it does not show which kernel ran which."""
    code = [cell for section in sections for cell in section.cells if cell.cell_type == "code"]
    for number, cell in enumerate(code, 1):
        for numbered in (cell, *cell.outputs):
            if "execution_count" in numbered:
                numbered.execution_count = number


def _in_background(work: Callable[..., object], *args: Any) -> Future:
    """Run work in a thread for which, unlike a pool's, neither Ctrl-C nor Python's exit waits."""
    future: Future = Future()
    interface = interface_in_use()  # not the whole context, which holds Jupyter's event loop

    def run() -> None:
        try:
            with spelling(interface):
                future.set_result(work(*args))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


@contextmanager
def running(
    sections: Sequence[Runnable],
    inputs: Inputs | None = None,
    kernels: int | None = None,
    templates: Mapping[str, str] | None = None,
) -> Iterator[None]:
    """Run sections in a few kernels while the caller's block runs; leaving it waits for them.

    A kernel that is free takes the longest section that is left. Sections share kernels, but not
    variables. With ``kernels=1``, as in a batch, there is no progress bar.
    """
    steps = sum(len(section.cells) + 1 for section in sections)
    with ExitStack() as stack:
        bar = stack.enter_context(progress_bar(steps, "Starting", 0.5, hidden=kernels == 1))

        def announce() -> None:
            bar.set_description(_WAITING, refresh=False)
            if bar.disable:
                print(f"{_WAITING}.", file=sys.stderr, flush=True)

        notice = Timer(_SECONDS_UNANNOUNCED, announce)
        stack.callback(notice.cancel)
        notice.start()

        def on_cell(title: str) -> None:
            notice.cancel()
            bar.set_description(title, refresh=False)
            bar.update()

        pending, inputs = set(), inputs or Inputs()
        queue = sorted(sections, key=lambda section: -section.effort)
        taken_by: dict[int, Kernel] = {}
        # A section without effort has worker processes of its own, which fill the cores.
        for _ in range(kernels or kernel_count(sum(one.effort > 0 for one in sections) or 1)):
            kernel = stack.enter_context(open_kernel())
            _in_background(kernel.serve, inputs)
            work = queue, kernel, taken_by, templates or {}, on_cell
            pending.add(_in_background(_run_in_one_kernel, *work))
        yield
        while pending:
            done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
            for future in done:
                future.result()
            bar.update(0)  # keeps the clock moving through a long cell
    _renumber(sections)
