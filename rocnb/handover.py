"""Let a report's notebooks read its input files, of which they know only the bare names.

The builder holds the real paths and makes the call. The result travels through the kernel's own
pipes, so a file is read once, and neither a table nor a path is ever written down. Through the same
pipes, kernels share the results of slow work that several sections need.
"""

import functools
import hashlib
import inspect
import io
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from threading import RLock, current_thread, main_thread
from typing import Any, cast

from rocnb.errors import InputError
from rocnb.options.commands import path_options
from rocnb.options.declaration import Function

_FILE_PARAMETERS = ("data", "source", "path", "rule", "hits")

# In a report's kernel, sends the builder a request and returns its answer. Elsewhere, None.
ask_builder: Callable[[bytes], bytes] | None = None


def in_report() -> bool:
    """Tell whether this process is a kernel that runs a report's notebooks."""
    return ask_builder is not None


def handed_over(function: Function) -> Function:
    """Mark a function that reads files: in a report, the builder calls it on the real inputs."""

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if ask_builder is None or not _file_names(_by_name(function, args, keywords)):
            return function(*args, **keywords)
        answer = ask_builder(pickle.dumps((call, args, keywords)))
        if not answer:  # the notebook reads a file of its own
            return function(*args, **keywords)
        if isinstance(result := pickle.loads(answer), Exception):
            raise result
        return result

    return cast(Function, call)


def once_per_report(work: Callable[[], Any], inputs: Any) -> Any:
    """Return ``work()``, or what another section has got or is getting from the same inputs."""
    # A thread that waited would hold the pipe by which another must deliver.
    if ask_builder is None or current_thread() is not main_thread():
        return work()
    key, result = hashlib.sha256(_by_value(inputs)).digest(), b""
    if shared := ask_builder(pickle.dumps((None, (key,), {}))):
        return pickle.loads(shared)
    try:
        return pickle.loads(result := pickle.dumps(work()))
    finally:  # after an error, any who wait are told to try for themselves
        ask_builder(pickle.dumps((None, (key, result), {})))


class Inputs:
    """A report's paths and frames by their bare names, and what has been read from them.

    ``conditions`` has each option's real ones, by the words in which the notebooks are given them.
    """

    def __init__(self, sources: Mapping[str, Any] | None = None) -> None:
        self.sources = dict(sources or {})
        self.conditions: dict[str, dict[str, str]] = {}
        self._remembered: dict[bytes, bytes] = {}
        self._reading = RLock()
        self._shared: dict[bytes, Future[bytes]] = {}

    def call(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        """Call a function on the real sources, unless the same call was made before."""
        return pickle.loads(self._pickled_result(function, _by_name(function, args, keywords)))

    def answer(self, request: bytes) -> bytes:
        """Return a kernel's result or error, pickled; or nothing if it names none of the inputs."""
        try:
            function, args, keywords = pickle.loads(request)
            if function is None:
                return self._share(*args)
            arguments = _by_name(function, args, keywords)
            if self.sources.keys().isdisjoint(_file_names(arguments)):
                return b""
            return self._pickled_result(function, arguments)
        except InputError as error:
            return pickle.dumps(error)
        except Exception as error:  # which may itself not survive pickling
            return pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))

    def _share(self, key: bytes, result: bytes | None = None) -> bytes:
        """The first to ask for a key gets nothing, and then delivers what the others wait for."""
        promised = self._shared.setdefault(key, own := Future[bytes]())
        if result is not None and not promised.done():
            promised.set_result(result)
        return b"" if promised is own or result is not None else promised.result()

    def _pickled_result(self, function: Callable[..., Any], arguments: dict[str, Any]) -> bytes:
        for option, real in self.conditions.items():
            if isinstance(worded := arguments.get(option), list):
                arguments = arguments | {option: [real.get(one, one) for one in worded]}
            elif worded in real:
                arguments = arguments | {option: real[worded]}
        key = _call_key(function, arguments)
        with self._reading:
            if key not in self._remembered:
                files = {name: self._real(value) for name, value in _files(arguments).items()}
                self._remembered[key] = pickle.dumps(function(**arguments | files), protocol=5)
            return self._remembered[key]

    def _real(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._real(item) for item in value]
        return self.sources.get(value, value) if isinstance(value, str) else value


def _by_name(
    function: Callable[..., Any], args: tuple, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    return dict(zip(inspect.signature(function).parameters, args, strict=False), **keywords)


def _files(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that may name files; a column named like a file is left alone."""
    names = {*_FILE_PARAMETERS, *path_options()}
    return {name: value for name, value in arguments.items() if name in names}


def _file_names(arguments: Mapping[str, Any]) -> list[str]:
    names = []
    for value in _files(arguments).values():
        items = value if isinstance(value, list | tuple) else [value]
        names += [item for item in items if isinstance(item, str)]
    return names


def _call_key(function: Callable[..., Any], arguments: Mapping[str, Any]) -> bytes:
    """Return the same bytes for the same call, however its defaults are spelled out."""
    parameters = inspect.signature(function).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    stated = []
    for name, value in sorted(arguments.items()):
        is_default = isinstance(value, str | int | float) and value == defaults.get(name)
        if value is not None and not is_default:
            stated.append((name, value))
    return _by_value((function, stated))


def _by_value(values: Any) -> bytes:
    pickler = pickle.Pickler(key := io.BytesIO())
    pickler.fast = True  # no memo, so that equal values need not be the same objects
    pickler.dump(values)
    return key.getvalue()
