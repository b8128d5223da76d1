"""The command line. Each command imports what it needs, so that --help is instant."""

import argparse
import atexit
import gc
import os
import re
import signal
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Thread
from typing import Any, NoReturn

from rocnb import __version__
from rocnb.errors import InputError, ReportError, spelled, spelling
from rocnb.options.commands import COMMANDS, by_heading, settle
from rocnb.options.declaration import WORDING, Option, declared, text, yes_or_no

_ENDING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_SECONDS_TO_CLEAN_UP = 1.2
_VALUE = "\0"  # put before a value such as -ve, which argparse would take for an option


def _exit(number: int) -> NoReturn:
    """Exit with the shell's status for a signal, without waiting for busy threads."""
    os._exit(128 + number)


def _watch(wakeups: socket.socket) -> None:
    """Exit even if the main thread is deep in compiled code. The kernels then end by themselves."""
    with wakeups:
        while received := wakeups.recv(1):
            if received[0] in _ENDING:
                time.sleep(_SECONDS_TO_CLEAN_UP)
                _exit(received[0])


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """On a signal, unwind the block as Ctrl-C does, and then end the process."""
    received: list[int] = []

    def interrupt(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) == 1:  # a second one must not break off the cleaning
            raise KeyboardInterrupt

    watched, waking = socket.socketpair()
    waking.setblocking(False)
    Thread(target=_watch, args=(watched,), daemon=True).start()
    earlier_wakeup = signal.set_wakeup_fd(waking.fileno())
    earlier = {
        number: signal.signal(number, interrupt)
        for number in _ENDING
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield
    finally:
        if received:
            with suppress(OSError):
                sys.stdout.flush()
            _exit(received[0])
        for number, handler in earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_wakeup)
        waking.close()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _with_values_marked(argv: Sequence[str]) -> list[str]:
    """Mark the values of options that start with a dash. No option of ours has just one dash."""
    options = {x.flag: x for group in COMMANDS.values() for x in declared(group).values()}
    marked, owed, is_list = [], 0, False
    for word in argv:
        if re.match("--[a-z]|-h$", word) or (word == "--" and not owed):
            option = options.get(word)
            owed = len(option.usage.removesuffix("...").split()) if option else 0
            is_list = option is not None and option.count == "+"
        elif owed or is_list:
            word, owed = _VALUE + word if word.startswith("-") else word, max(owed - 1, 0)
        marked.append(word)
    return marked


def _add_option(section: Any, option: Option) -> None:
    if option.kind is yes_or_no:
        section.add_argument(option.flag, action="store_true", help=option.words["help"])
        return
    description = option.words["help"]
    if option.default is not None:
        usual = option.default if option.count else [option.default]
        description += f" (default: {' '.join(map(text, usual))})"
    section.add_argument(
        option.flag,
        nargs=option.count,
        action="extend" if option.count == "+" else "store",
        metavar=option.metavar,
        type=lambda word: word.removeprefix(_VALUE),
        help=description,
    )


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rocnb",
        description="ROC analysis and validated cut-points.",
        epilog="To begin, try: rocnb demo",
    )
    parser.add_argument("--version", action="version", version=f"rocnb {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, run: Any, like: str, arguments: dict[str, Any]) -> None:
        purpose, usage = (WORDING["commands"][name][key] for key in ("help", "usage"))
        sub = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            prog=f"rocnb {name}",
            usage=f"rocnb {name} {usage}",
        )
        sub.set_defaults(run=run)
        for argument, form in arguments.items():
            named: Any = {} if argument.startswith("--") else {"metavar": argument.upper()}
            sub.add_argument(argument, help=WORDING["arguments"][argument], **named, **form)
        for title, options in by_heading(COMMANDS[like]).items() if like else ():
            section = sub.add_argument_group(title)
            for option in options:
                _add_option(section, option)

    out = {"--out": {"metavar": "DIR"}}
    command("report", _report, "report", {"data": {}, **out})
    command("summary", _summary, "report", {"data": {}, "--json": {"action": "store_true"}})
    command("demo", _demo, "", out)
    command("validate", _validate, "validate", {"rule": {}, "data": {}, **out})
    command("rank", _rank, "rank", {"hits": {"nargs": "+"}, **out})
    command("batch", _batch, "", {"study": {}, **out, "--scheduler": {"metavar": "ADDRESS"}})
    command("reproduce", _reproduce, "reproduce", out)
    command("lessons", _lessons, "report", {"data": {"nargs": "?"}, **out})
    # Only JupyterLab knows which of its options take values, so `_lab` finds DIR among them.
    command("lab", _lab, "", {})
    return parser


def _settings(arguments: argparse.Namespace, command: str) -> dict[str, Any]:
    group = COMMANDS[command]
    return settle(group, {name: getattr(arguments, name) for name in declared(group)})


def _written(path: Path) -> int:
    print(f"Open {path}")
    return 0


def _report(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.destination import destination, source_stem
    from rocnb.reporting.reports import plan_report, write_report

    settings = _settings(arguments, "report")
    name = source_stem(arguments.data)
    place = destination(arguments.out, name, "report", [arguments.data], settings)
    plan = plan_report(arguments.data, settings)
    print(plan.announcement, flush=True)
    for name in plan.unused_options:
        print(f"{spelled(name)} has no effect: no section of this report uses it.")
    return _written(write_report(plan, place))


def _summary(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.summary import summarise, summary_text
    from rocnb.stored import strict_json

    cohort, results = summarise(arguments.data, _settings(arguments, "report"))
    output = strict_json.dumps(results) if arguments.json else summary_text(cohort, results)
    sys.stdout.write(output)
    return 0


def _demo(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.destination import destination
    from rocnb.reporting.reports import plan_report, write_report
    from rocnb.resources import EXAMPLES

    settings = settle(COMMANDS["report"], EXAMPLES["wdbc"])
    place = destination(arguments.out, "demo", "report", ["wdbc"], settings)
    return _written(write_report(plan_report("wdbc", settings), place))


def _validate(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.reports import validation_report

    settings = _settings(arguments, "validate")
    return _written(validation_report(arguments.rule, arguments.data, settings, arguments.out))


def _rank(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.reports import search_report

    return _written(search_report(arguments.hits, _settings(arguments, "rank"), arguments.out))


def _reproduce(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.reports import studies_report

    return _written(studies_report(_settings(arguments, "reproduce"), arguments.out))


def _batch(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.batch import batch

    result = batch(arguments.study, out=arguments.out, executor=arguments.scheduler)
    for name, error in result.failed.items():
        print(f"rocnb: {name} failed: {error}", file=sys.stderr)
    print(
        f"{len(result.built)} built, {len(result.skipped)} unchanged, {len(result.failed)} failed."
    )
    _written(result.index)
    return 1 if result.failed else 0


def _lessons(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.course import render_course

    return _written(render_course(arguments.data, _settings(arguments, "report"), arguments.out))


def _lab(arguments: argparse.Namespace) -> int:
    from rocnb.reporting.lab import copy_notebooks, open_lab, split_arguments

    folder, further = split_arguments(arguments.further)
    for name in copy_notebooks(folder):
        print(f"Kept your version of {name}; delete it to get a fresh copy.", flush=True)
    return open_lab(folder, further)


# How many notebooks a command may run side by side. Their kernels start before anything else.
_NOTEBOOKS = {"report": 3, "demo": 3, "validate": 1, "rank": 1, "reproduce": 1, "lessons": 3}


def _shorten_imports() -> None:
    """Spare the command's own process needless work while it imports."""
    gc.set_threshold(100_000)  # imports make no garbage, but looking for it slows them
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin beside our own
    # Where JupyterLab has installed it, jsonschema builds this parser of web addresses, which
    # takes a second. No notebook's schema uses it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def _run(arguments: argparse.Namespace) -> int:
    with ExitStack() as stack:
        stack.enter_context(spelling("command"))
        if arguments.command in _NOTEBOOKS:
            from rocnb.reporting.kernel import early_kernels

            stack.enter_context(early_kernels(_NOTEBOOKS[arguments.command]))
        return arguments.run(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 2 for bad input and 1 for a run that failed."""
    # A pipe on Windows would get a code page that lacks even the minus sign. And a console that
    # lacks a name's letters must not stop a run.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    parser, tokens = _parser(), sys.argv[1:] if argv is None else list(argv)
    arguments, further = parser.parse_known_args(
        tokens if tokens[:1] == ["lab"] else _with_values_marked(tokens)
    )
    arguments.further = further
    if further and arguments.command != "lab":
        parser.error(f"unrecognised arguments: {' '.join(further)}")
    if arguments.command in ("report", "summary") and not (arguments.outcome or arguments.groups):
        parser.error("--outcome is required, or else --groups")
    if arguments.command is None:
        parser.print_help()
        return 0
    # Given arguments, this is a call from another program, whose signals are its own to handle.
    # JupyterLab has its own answer to Ctrl-C.
    owns_process = argv is None and arguments.command != "lab"
    if owns_process:
        _shorten_imports()
    try:
        with ending_on_signals() if owns_process else nullcontext():
            return _run(arguments)
    except (InputError, ReportError, OSError) as error:
        print(f"rocnb: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
