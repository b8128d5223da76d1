"""The options of every report, declared once for the command line, Python and study files."""

import difflib
import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rocnb.errors import InputError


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


def fraction_or_sample(value: Any) -> float | str:
    """Return a prevalence."""
    return "sample" if str(value).strip().lower() == "sample" else float(value)


def yes_or_no(value: Any) -> bool:
    """Return a switch."""
    return {"true": True, "yes": True, "false": False, "no": False}[str(value).lower()]


@dataclass(frozen=True)
class Option:
    """``count`` is None for one value, "+" for a list, or a list's exact length."""

    name: str
    metavar: str | tuple[str, ...]
    help: str
    kind: Callable[[Any], Any] = text
    count: int | str | None = None
    default: Any = None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def convert(self, value: Any) -> Any:
        """Return the value in JSON's types, which is what papermill passes on safely."""
        try:
            if self.count is None:
                return self.kind(value)
            if isinstance(value, Mapping):
                value = [f"{key}={item}" for key, item in value.items()]
            several = isinstance(value, Iterable) and not isinstance(value, str)
            values = [self.kind(item) for item in (value if several else [value])]
            if self.count in ("+", len(values)):
                return values
        except (TypeError, ValueError, KeyError):
            pass
        expected = self.kind.__name__.replace("_", " ")
        size = f", {self.count} values" if isinstance(self.count, int) else ""
        raise InputError(f"{self.name} ({self.flag}) is {value!r}; expected: {expected}{size}.")


OUTCOME = Option("outcome", "COL", "the column that says who has the disease")
POSITIVE = Option(
    "positive", "VALUE", "its value for disease, unless coded 0/1, yes/no or true/false"
)
PREVALENCE = Option(
    "prevalence",
    "P|sample",
    "for predictive values and net benefit; 'sample' declares a cohort",
    fraction_or_sample,
)
SEED = Option("seed", "N", "the seed of all random draws", whole_number, default=1)
N_BOOT = Option("n_boot", "N", "bootstrap resamples", whole_number, default=2000)

READING = [
    Option("sheet", "NAME", "a spreadsheet's sheet, by name or number"),
    Option("header_row", "N", "the header's row, if it is not found unaided", whole_number),
    Option("decimal", "point|comma", "the decimal mark, if the file does not show it"),
    Option("encoding", "NAME", "the text encoding, such as cp1251"),
    Option("missing", "CODE", "further codes for a missing value, such as 999", count="+"),
]
COLUMNS = [
    OUTCOME,
    POSITIVE,
    Option("markers", "COL", "by default, every numeric column that is no identifier", count="+"),
    Option("exclude", "COL", "columns not to take as markers", count="+"),
    Option("higher", "COL", "markers whose higher values mean disease", count="+"),
    Option("lower", "COL", "markers whose lower values mean disease", count="+"),
    Option("top", "N", "markers to detail: all of up to 12, or else the best 6", whole_number),
    Option("by", "COL", "compare subgroups"),
    PREVALENCE,
]
CUTPOINTS = [
    Option(
        "criterion",
        "NAME",
        "the primary one: youden, closest_topleft, product, index_of_union, se_equals_sp, cost, "
        "max_sp_given_se or max_se_given_sp",
        default="youden",
    ),
    Option("minimum", "P", "the required rate, for the last two criteria", number),
    Option("cost_fn", "C", "the cost of a missed case", number),
    Option("cost_fp", "C", "the cost of a false alarm", number),
    Option(
        "threshold", "COL=VALUE", "a threshold fixed beforehand; state its direction too", count="+"
    ),
    Option(
        "grey_zone", ("SE", "SP"), "targets for ruling out and ruling in", number, 2, [0.9, 0.9]
    ),
    Option("partial", ("LOW", "HIGH"), "a range of specificity for partial AUCs", number, 2),
    Option(
        "log",
        "",
        "take logarithms of positive markers in t-tests and panels",
        yes_or_no,
        default=False,
    ),
]
MODELS = [
    Option("penalty", "D", "the score that each marker of a panel must add", number, default=0.01),
    Option("max_markers", "N", "the largest panel to try", whole_number, default=10),
    Option("base", "COL", "test what the markers add to a model of these columns", count="+"),
    Option("categorical", "COL", "numeric columns that are categories in that model", count="+"),
    Option("risks", ("OLD", "NEW"), "compare two existing columns of risks instead", count=2),
    Option("lr", "D", "the NRI's likelihood-ratio standard (2), or LR+ and LR-", number, "+"),
    Option("cuts", "P", "risk categories for the NRI, in place of --lr", number, "+"),
]
SEARCH = [
    Option("classes", "FILE", "identifiers and their dotted classes, such as b.6.1.3"),
    Option("levels", "LEVEL", "class, fold, superfamily or family; by default all", count="+"),
    Option(
        "skip_uncertain",
        "",
        "leave out pairs that agree only one level up",
        yes_or_no,
        default=False,
    ),
    Option(
        "truth", "COL", "0/1 columns that say which hits are true, in place of classes", count="+"
    ),
    Option("totals", "FILE", "a table of each query's number of true targets"),
    Option("queries", "FILE", "all queries, one a line or as FASTA, with those that had no hit"),
    Option("query", "COL", "the query's column, if it has an unusual name"),
    Option("target", "COL", "the target's column"),
    Option("method", "COL", "the method's column"),
    Option("score", "COL", "the score's column; for BLAST and HMMER, evalue or bitscore"),
    Option("higher", "METHOD", "methods whose higher scores are better", count="+"),
    Option("lower", "METHOD", "methods whose lower scores are better", count="+"),
    Option("roc_n", "N", "the n of ROCn", whole_number, default=50),
]
STUDIES = [
    Option("scale", "SHARE", "the share of the papers' replicates to run", number, default=1.0),
    Option("scheduler", "ADDRESS", "a Dask scheduler to run on"),
]

# By command: the groups of its options, under their headings in --help.
COMMANDS: dict[str, dict[str, list[Option]]] = {
    "report": {
        "columns": COLUMNS,
        "cut-points": CUTPOINTS,
        "panels and added value": MODELS,
        "reading the file": READING,
        "resampling": [N_BOOT, SEED],
    },
    "validate": {"columns": [OUTCOME, POSITIVE, PREVALENCE], "reading the file": READING},
    "rank": {"hits and truth": SEARCH, "reading tables": READING, "resampling": [N_BOOT, SEED]},
    "reproduce": {"studies": [*STUDIES, SEED]},
}


def options_of(command: str) -> dict[str, Option]:
    """Return a command's options by name."""
    return {option.name: option for group in COMMANDS[command].values() for option in group}


def require_known(names: Iterable[str], known: Iterable[str], where: str = "") -> None:
    """Refuse a mistyped name, and suggest the nearest."""
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), list(known), n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(known)}."
            raise InputError(f"Unknown option {name!r}{where}. {hint}")


def settle(command: str, given: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """Return all of a command's options, converted, with defaults for those not given."""
    options = options_of(command)
    require_known(given, options, where)
    return {
        name: option.default if given.get(name) is None else option.convert(given[name])
        for name, option in options.items()
    }


def reading(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the file-reading options that were given."""
    return {o.name: settings[o.name] for o in READING if settings[o.name] is not None}


def command_line(command: str, files: Sequence[str], settings: Mapping[str, Any]) -> str:
    """Write the command that gives these settings."""
    words = ["rocnb", command, *files]
    for name, option in options_of(command).items():
        value = settings[name]
        if value != option.default and value != []:
            values = [] if value is True else value if option.count else [value]
            words += [option.flag, *map(text, values)]
    return shlex.join(words)
