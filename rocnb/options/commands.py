"""Which options each command takes, and how given values are settled."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from rocnb.errors import InputError, spelled
from rocnb.interfaces import shell_line
from rocnb.options import groups
from rocnb.options.declaration import Option, declared, fraction_or_sample, number, text
from rocnb.options.groups import HitOptions, RankingOptions, SearchOptions


class ReportOptions(
    groups.DataOptions,
    groups.PrevalenceOptions,
    groups.CutpointOptions,
    groups.ComparisonOptions,
    groups.ModelOptions,
    groups.ResamplingOptions,
    groups.NotebookOptions,
):
    """The options of ``rocnb report``."""


class ValidateOptions(
    groups.OutcomeOptions,
    groups.SelectionOptions,
    groups.DesignOptions,
    groups.PrevalenceOptions,
    groups.ResamplingOptions,
    groups.NotebookOptions,
    groups.FileOptions,
):
    """The options of ``rocnb validate``."""


class RankOptions(SearchOptions, RankingOptions, groups.ResamplingOptions, groups.NotebookOptions):
    """The options of ``rocnb rank``."""


# For --help: an option stands under the docstring of the group that declares it.
HEADINGS: list[type] = [
    HitOptions,
    groups.OutcomeOptions,
    groups.ClassOptions,
    groups.MarkerOptions,
    groups.SelectionOptions,
    groups.CovariateOptions,
    groups.ValidationOptions,
    groups.DesignOptions,
    groups.ReaderOptions,
    groups.AdjustmentOptions,
    groups.PrevalenceOptions,
    groups.IntervalOptions,
    groups.CutpointOptions,
    groups.ComparisonOptions,
    groups.ModelOptions,
    RankingOptions,
    groups.ReadingOptions,
    groups.TableOptions,
    groups.ResamplingOptions,
    groups.NotebookOptions,
    groups.StudyOptions,
]
_EXPECTED: dict[Any, str] = {
    number: "a number, written as 0.5 or 1200",
    fraction_or_sample: "a fraction, written as 0.1, or the word sample",
}
COMMANDS: dict[str, type] = {
    "report": ReportOptions,
    "validate": ValidateOptions,
    "rank": RankOptions,
    "reproduce": groups.StudyOptions,
}


@cache
def by_heading(command: type) -> dict[str, list[Option]]:
    """Return a command's options, each under the first of the `HEADINGS` that has it."""
    remaining, headed = dict(declared(command)), {}
    for group in HEADINGS:
        own = [name for name, option in declared(group).items() if remaining.get(name) == option]
        headed[str(group.__doc__)] = [remaining.pop(name) for name in own]
    return headed


@cache
def path_options() -> dict[str, Option]:
    """Return the options, of any command, that name a file or a folder."""
    options = [option for group in COMMANDS.values() for option in declared(group).values()]
    return {option.name: option for option in options if option.path}


def require_known(names: Iterable[str], known: Iterable[str], where: str = "") -> None:
    """Refuse a mistyped name, and suggest the nearest."""
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), list(known), n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(known)}."
            raise InputError(f"Unknown option {name!r}{where}. {hint}")


def _items(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def convert(option: Option, value: Any) -> Any:
    """Return an option's value, or its default, in the JSON types that papermill passes safely."""
    if value is None:
        return option.default
    with suppress(TypeError, ValueError, KeyError):
        if option.count is None:
            return option.kind(value)
        if isinstance(value, Mapping):
            value = [f"{key}={text(item)}" for key in value for item in _items(value[key])]
        values = [option.kind(item) for item in _items(value)]
        if option.count in ("+", len(values)):
            return values
    expected = option.words["expects"] or _EXPECTED.get(
        option.kind, option.kind.__name__.replace("_", " ")
    )
    size = f", {option.count} values" if isinstance(option.count, int) else ""
    stated = value[0] if option.count and isinstance(value, list) and len(value) == 1 else value
    raise InputError(f"{spelled(option.name)} is {stated!r}; expected: {expected}{size}.")


def settle(group: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return all of a group's options, converted, with defaults for those not given."""
    options = declared(group)
    require_known(given, options)
    return {name: convert(option, given.get(name)) for name, option in options.items()}


def settle_with_tables(group: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Do as `settle` does, but let a table in memory stand for a further file."""
    tables = {name: given.get(name) for name in ("samples", "validation")}
    tables = {name: one for name, one in tables.items() if not isinstance(one, str | os.PathLike)}
    return settle(group, {**given, **dict.fromkeys(tables)}) | tables


def given(group: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a group's settings that differ from their defaults."""
    options = declared(group)
    return {
        name: settings[name]
        for name in options
        if settings[name] not in (options[name].default, [])
    }


def command_line(command: str, files: Sequence[str], settings: Mapping[str, Any]) -> str:
    """Write the command that gives these settings."""
    tokens, options = ["rocnb", command, *files], declared(COMMANDS[command])
    for name, value in given(COMMANDS[command], settings).items():
        values = [] if value is True else value if options[name].count else [value]
        tokens += [options[name].flag, *map(text, values)]
    return shell_line(tokens)
