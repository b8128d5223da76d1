"""How an option is declared: as a key of a TypedDict, annotated with its `Option`.

The command line, Python's keywords, study files and notebooks all read that one declaration.
"""

import inspect
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from inspect import Parameter
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_type_hints

Function = TypeVar("Function", bound=Callable[..., Any])
Names = str | Sequence[str] | None
WORDING = tomllib.loads(Path(__file__).with_name("wording.toml").read_text(encoding="utf-8"))
DAYS_IN = {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}
_WITH_UNIT = re.compile(r"(\d+\.?\d*|\.\d+)[\s-]*(d|day|w|wk|week|m|mo|month|y|yr|year)s?")
_THOUSANDS = re.compile(r"(?<=\d)(?<!^0),(?=\d{3}\b)")


def text(value: Any) -> str:
    """Return a name or label as it would be typed."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping | list):
        raise TypeError
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def whole_number(value: Any) -> int:
    """Return a count or a seed."""
    if (number := int(text(value))) < 0:
        raise ValueError
    return number


def number(value: Any) -> float:
    """Return a number."""
    return float(value)


def length_of_time(value: Any) -> float | str:
    """Return a horizon: a number, or one with its unit written out, as in "5 years"."""
    value = _THOUSANDS.sub("", value) if isinstance(value, str) else value
    if found := _WITH_UNIT.fullmatch(str(value).strip().lower()):
        unit = next(unit for unit in DAYS_IN if unit[0] == found[2][0])
        return f"{text(float(found[1]))} {unit}"
    return float(value)


def fraction_or_sample(value: Any) -> float | str:
    """Return a prevalence."""
    return "sample" if str(value).strip().lower() == "sample" else float(value)


def yes_or_no(value: Any) -> bool:
    """Return a switch."""
    return {"true": True, "yes": True, "false": False, "no": False}[str(value).lower()]


@dataclass(frozen=True)
class Option:
    """What the interfaces need to know about an option.

    ``usage`` shows its values as in the manual: "COL" for one, "COL ..." for a list, and "OLD NEW"
    for exactly two. The form makes its menus from that: "COL" offers the table's columns, "VALUE"
    the outcome's values, and "a|b" those words. ``menu`` lists any other choices.

    ``path`` marks an option that names a file, or a folder of notebooks. ``name`` is filled in from
    the key that the option annotates. Its words are in wording.toml, under that name unless it is
    ``worded_as`` another.
    """

    usage: str
    kind: Callable[[Any], Any] = text
    default: Any = None
    path: Literal["file", "folder"] | None = None
    menu: Sequence[str] = ()
    worded_as: str = ""
    name: str = ""

    @property
    def words(self) -> Mapping[str, str]:
        """Its ``help``, ``title`` and ``expects``, of which the last two may be empty."""
        words = {"title": "", "expects": ""} | WORDING[self.worded_as or self.name]
        return words | {"help": ": ".join(filter(None, [words["help"], ", ".join(self.menu)]))}

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def metavar(self) -> str | tuple[str, ...]:
        item = self.usage.removesuffix(" ...")
        return tuple(item.split()) if " " in item else item

    @property
    def count(self) -> int | str | None:
        """None for one value, "+" for a list, or a list's exact length."""
        words = self.usage.split()
        return "+" if "..." in words else len(words) if len(words) > 1 else None


@cache
def declared(group: type) -> Mapping[str, Option]:
    """Return the options of a TypedDict by name."""
    hints = get_type_hints(group, include_extras=True)
    return {name: replace(get_args(hint)[1], name=name) for name, hint in hints.items()}


def takes(group: type) -> Callable[[Function], Function]:
    """Show a TypedDict's keys as keywords in ``help()``, as ``Unpack`` does in an editor.

    A key's default is that of the `Option` in its annotation, or the value that stands there.
    """
    types, keywords = get_type_hints(group), {}
    for name, hint in get_type_hints(group, include_extras=True).items():
        (extra,) = getattr(hint, "__metadata__", [None])
        default = extra.default if isinstance(extra, Option) else extra
        keywords[name] = Parameter(
            name, Parameter.KEYWORD_ONLY, default=default, annotation=types[name]
        )

    def with_keywords(function: Any) -> Any:
        signature = inspect.signature(function)
        *explicit, _ = signature.parameters.values()
        more = [keyword for name, keyword in keywords.items() if name not in signature.parameters]
        function.__signature__ = signature.replace(parameters=[*explicit, *more])
        return function

    return with_keywords
