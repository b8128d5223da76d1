"""Where batches and simulations run: local threads, or a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from rocnb.errors import InputError
from rocnb.progress import progress_bar

T = TypeVar("T")


@contextmanager
def open_executor(where: Executor | str | None) -> Iterator[Executor]:
    """Yield the given executor, one for a Dask scheduler's address, or local threads."""
    if isinstance(where, Executor):
        yield where
    elif where is None:
        # Threads suffice: kernels release the GIL, and a report runs in a process of its own.
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        with _connect(where) as client:
            yield client.get_executor(pure=False)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install rocnb with its dask extra.") from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


def run_all(
    work: Callable[..., T], tasks: Sequence[tuple], where: Executor | str | None, label: str
) -> list[T]:
    """Return ``work(*task)`` for each task, in order. Tasks carry their own seeds."""
    with open_executor(where) as executor, progress_bar(len(tasks), label) as bar:
        results = []
        for future in [executor.submit(work, *task) for task in tasks]:
            results.append(future.result())
            bar.update()
        return results
