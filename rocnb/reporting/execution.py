"""Parameterize notebooks and run them with papermill, in kernels of this very interpreter."""

import ast
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from rocnb.errors import EmptyGroupError, InputError, ReportError
from rocnb.progress import RUN_FOLDER_VARIABLE, progress_bar
from rocnb.resources import bundled

# Roughly how long each notebook takes, to share them evenly among kernels; the rest count 2.
_EFFORT = {"01": 4, "02": 4, "04": 1, "11": 12, "13": 6, "14": 1, "15": 12}


@dataclass
class Section:
    """One notebook's cells, with its parameters injected."""

    name: str
    cells: list[Any]

    @property
    def title(self) -> str:
        return self.cells[0].source.splitlines()[0].lstrip("# ")


def load_section(name: str, parameters: Mapping[str, Any], lessons: bool = False) -> Section:
    """Load a notebook, and give it those of ``parameters`` that it declares."""
    notebook = load_notebook_node(nbformat.read(bundled("notebooks") / f"{name}.ipynb", 4))
    notebook.cells = [
        cell for cell in notebook.cells if lessons or "lesson" not in cell.metadata.tags
    ]
    declaration = next(cell for cell in notebook.cells if "parameters" in cell.metadata.tags)
    declared = [
        node.id for node in ast.walk(ast.parse(declaration.source)) if isinstance(node, ast.Name)
    ]
    if own := {key: parameters[key] for key in declared if key in parameters}:
        notebook = parameterize_notebook(notebook, own)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"{name[:2]}-{number}"
    return Section(name, notebook.cells)


def as_notebook(cells: Sequence[Any]) -> Any:
    """Return cells as a notebook that Jupyter can open."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": kernel})


def _kernel_manager(folder: Path) -> type[AsyncKernelManager]:
    """Return a manager that ignores the user's kernels, IPython profile and current folder."""
    argv = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    argv += ["--HistoryManager.enabled=False", "--InteractiveShellApp.ignore_cwd=True"]

    class OwnSpec(KernelSpecManager):
        def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
            return KernelSpec(
                argv=argv, language="python", metadata={"supported_encryption": ["curve"]}
            )

    class OwnKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(
                **options, kernel_spec_manager=OwnSpec(), transport_encryption="required"
            )

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            own = {RUN_FOLDER_VARIABLE: str(folder), "IPYTHONDIR": str(folder / "ipython")}
            await super().start_kernel(**options | {"env": os.environ | own})

    return OwnKernel


def _run_in_one_kernel(
    sections: Sequence[Section], folder: Path, on_cell: Callable[[str], None]
) -> None:
    """Run sections one after another, and put the executed cells back into them."""
    owners = [section for section in sections for _ in section.cells]
    current = sections[0]

    def starting(cell: Any, cell_index: int) -> None:
        nonlocal current
        current = owners[cell_index]
        on_cell(current.title)

    try:
        executed = papermill.execute_notebook(
            as_notebook([cell for section in sections for cell in section.cells]),
            None,
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_manager_class=_kernel_manager(folder),
            shutdown_kernel="immediate",
            store_widget_state=False,
            on_cell_start=starting,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in (InputError.__name__, EmptyGroupError.__name__):
            raise InputError(f"Section “{current.title}” failed: {error.evalue}") from None
        raise ReportError(
            f"Section “{current.title}” ({current.name}) failed: {error.ename}: {error.evalue}"
        ) from error
    except RuntimeError as error:  # the kernel died, or never started
        raise ReportError(
            f"Section “{current.title}” ({current.name}) failed: {error}. Memory may have run out."
        ) from error
    cells = iter(executed.cells)
    for section in sections:
        section.cells = [_without_traces(next(cells)) for _ in section.cells]


def _without_traces(cell: Any) -> Any:
    """Drop timestamps, and warnings, which would quote paths of this computer."""
    cell.metadata = nbformat.from_dict({"tags": list(cell.metadata.tags)})
    if cell.cell_type == "code":
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return cell


@contextmanager
def running(
    sections: Sequence[Section], folder: Path, kernels: int | None = None
) -> Iterator[None]:
    """Run sections in a few kernels while the caller's block runs; leaving it waits for them.

    Starting a kernel costs more than most sections, so they share. With ``kernels=1``, as in a
    batch, there is no progress bar.
    """
    queues: list[list[Section]] = [
        [] for _ in range(min(kernels or os.cpu_count() or 1, len(sections), 3))
    ]
    for section in sorted(sections, key=lambda one: -_EFFORT.get(one.name[:2], 2)):
        min(queues, key=lambda queue: sum(_EFFORT.get(one.name[:2], 2) for one in queue)).append(
            section
        )
    (folder / "ipython").mkdir(exist_ok=True)
    stop = Event()
    with progress_bar(
        sum(len(s.cells) for s in sections), "Starting", 0.5, hidden=kernels == 1
    ) as bar:

        def on_cell(title: str) -> None:
            if stop.is_set():
                raise InterruptedError
            bar.set_description(title, refresh=False)
            bar.update()

        with ThreadPoolExecutor(len(queues)) as pool:
            try:
                futures = [
                    pool.submit(_run_in_one_kernel, queue, folder, on_cell) for queue in queues
                ]
                yield
                while futures:
                    done, pending = wait(futures, 1, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    futures = list(pending)
                    bar.update(0)  # keeps the clock moving through a long cell
            finally:
                stop.set()
