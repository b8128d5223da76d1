"""Fill a sentence or a table's cell from results, in the labels and words of the cohort in use.

A sentence is a Jinja template, and a cell an expression. Both see the same filters, and the macros
of each file in notebooks/templates under that file's name.
"""

import math
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, cached_property
from threading import RLock
from typing import Any

import jinja2
import pandas as pd

from rocnb.cohorts.summaries import DesignFacts, design_facts
from rocnb.notes import Note, Phrase
from rocnb.resources import bundled, templates_in
from rocnb.show import wording
from rocnb.show.wording import cite
from rocnb.stats.core.results import Estimate

own_templates: dict[str, str] = {}  # by file name, the texts that replace bundled ones

# The format of a cell, by the first name in its expression.
_FORMAT_BY_NAME = {
    r"^p_|_p$|^q_value$|p_value$": "p",
    r"^lr_|_lr_": "ratio",
    r"_ratio$": "effect",
    r"difference|change|gain": "signed",
    r"sensitivity|specificity|ppv|npv|risk|share|rate|frequency": "percent",
    r"auc|^c$|_c$|slope|intercept": "fixed",
    r"^(marker|column|term|a|b)$": "label",
}
# Columns called low and high are the limits of the first of these that a frame has.
_MAIN_FIGURES = (
    "estimate",
    "difference",
    "odds_ratio",
    "hazard_ratio",
    "score",
    "auc",
    "c",
    "risk",
)


@dataclass
class Subject:
    """What is being told about: a cohort, or just an outcome and some labels."""

    cohort: Any = None
    outcome: Any = None
    labels: Mapping[str, str] = field(default_factory=dict)
    macros: dict[tuple[str, bool], Any] = field(default_factory=dict)

    @cached_property
    def design(self) -> DesignFacts:
        return design_facts(self.outcome)


subject = Subject()
_ONE_AT_A_TIME = RLock()  # a batch plans its reports in threads


def speak_of(cohort: Any = None, *, outcome: Any = None, labels: Any = None) -> "Macros":
    """Make a cohort the subject, or else an outcome with labels; return the design's words."""
    global subject
    subject = Subject(
        cohort, getattr(cohort, "outcome", outcome), getattr(cohort, "labels", labels) or {}
    )
    return Macros("words")


@contextmanager
def speaking_of(cohort: Any = None, **more: Any) -> Iterator[Any]:
    """Do as `speak_of` does, within a block."""
    global subject
    with _ONE_AT_A_TIME:
        before = subject
        try:
            yield speak_of(cohort, **more)
        finally:
            subject = before


def labelled(labels: Mapping[str, str] | None) -> Any:
    """Use other labels within a block, if any are given."""
    return speaking_of(outcome=subject.outcome, labels=labels) if labels else nullcontext()


@cache
def bundled_templates() -> dict[str, str]:
    return templates_in(bundled("notebooks"))


def template_text(name: str) -> str | None:
    """Return a template's text: the user's own, if there is one."""
    return own_templates.get(name, bundled_templates().get(name))


@cache
def _parsed(text: str) -> dict[str, Any]:
    return tomllib.loads(text)


def catalogue(name: str) -> dict[str, Any]:
    """Return the entries of notes.toml or references.toml, with the user's own over them."""
    return _parsed(bundled_templates()[name]) | _parsed(own_templates.get(name, ""))


def label(name: Any) -> str:
    """Return a column's label or else its name. In a note or a rule, each column gets its own."""
    if isinstance(name, Note):
        return " ".join(filter(None, map(label, name.worded(catalogue("notes.toml")))))
    if isinstance(name, Phrase):
        return wording.printable(name.labelled(subject.labels))
    return wording.printable(subject.labels.get(name, name))


def duration(length: float, digits: int = 6) -> str:
    """Write a length of follow-up with its unit, or with a gap if that is unknown."""
    design = subject.design
    number = (
        f"{float(f'{length / design.time_scale:.{digits if design.time_scale == 1 else 2}g}'):g}"
    )
    unit = design.time_unit or wording.UNKNOWN_UNIT
    return f"{number} {unit.removesuffix('s') if number == '1' else unit}"


def _citation(*references: str) -> str:
    """Cite entries of references.toml, or references written in full."""
    return "".join(cite(catalogue("references.toml").get(one, one)) for one in references)


def _row(record: Mapping[Any, Any]) -> dict[Any, Any]:
    """Give each figure of a row the limits that stand in the columns beside it."""
    row, main = dict(record), next((name for name in _MAIN_FIGURES if name in record), None)
    for name, value in record.items():
        prefix = "" if name == main and "low" in record else f"{name}_"
        if f"{prefix}low" in record and isinstance(value, float):
            row[name] = Estimate(value, (record[f"{prefix}low"], record[f"{prefix}high"]))
    return row


def rows_of(table: Any) -> list[dict[Any, Any]]:
    """Return the rows of a frame, or of a result that has one, with the index among the columns."""
    if isinstance(table, list):
        return list(map(_row, table))
    frame = table if isinstance(table, pd.DataFrame) else table.to_frame()
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    named = {name: frame.index.get_level_values(name) for name in levels}
    return [
        _row({name: index[place] for name, index in named.items()} | record)
        for place, record in enumerate(frame.to_dict("records"))
    ]


def _for_a_template(value: Any) -> Any:
    if isinstance(value, pd.Series):
        return _row({"marker": value.name, **value})
    return rows_of(value) if isinstance(value, pd.DataFrame) else value


def _written(value: Any, filters: Mapping[str, Callable[..., Any]]) -> Any:
    """Write what no filter has written."""
    if isinstance(value, Phrase):
        return label(value)
    if isinstance(value, Estimate):
        return filters["fixed"](value)
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return wording.general(value) if isinstance(value, float) else "" if value is None else value


@cache
def environment(in_prose: bool) -> jinja2.Environment:
    """Return the environment of sentences, where an interval is named, or else that of cells."""
    filters = wording.filters(in_prose=in_prose) | {
        "label": label,
        "labels": lambda names, *more: wording.listing(map(label, names), *more),
        "rule": lambda rule: label(wording.typeset(rule)),
        "condition": lambda rule: label(wording.typeset(rule, with_marker=False)),
        "duration": duration,
        "rows": rows_of,
        "statement": lambda note: label(note.worded(catalogue("notes.toml"))[0]),
        "formula": lambda equation: label(wording.typeset(equation.text())),
    }
    jinja = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: _written(value, filters),
        optimized=False,  # each template is filled too seldom to repay it
    )
    jinja.filters |= filters
    jinja.tests["known"] = lambda value: not is_absent(value)
    jinja.globals |= {"cite": _citation, "gap": wording.for_the_author}
    return jinja


def is_absent(value: Any) -> bool:
    """Tell whether a figure does not exist."""
    if value is None or isinstance(value, jinja2.Undefined):
        return True
    return isinstance(value, float) and math.isnan(value)


@cache
def _template(source: str, in_prose: bool = True) -> jinja2.Template:
    return environment(in_prose).from_string(source)


@cache
def _expression(source: str) -> Callable[..., Any]:
    return environment(False).compile_expression(source, undefined_to_none=False)


class Macros:
    """The macros and variables of one template, which is read when first asked for."""

    def __init__(self, name: str, in_prose: bool = True) -> None:
        self._which = name, in_prose

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(macros(*self._which), name)


def names_in_scope(in_prose: bool = True) -> dict[str, Any]:
    """Return what every template can use without being given it."""
    files = [name for name in bundled_templates() | own_templates if name.endswith(".j2")]
    known = {"cohort": subject.cohort, "outcome": subject.outcome, "design": subject.design}
    return {name[:-3]: Macros(name[:-3], in_prose) for name in files} | known


def macros(name: str, in_prose: bool = True) -> Any:
    """Return what a template defines for the present subject."""
    if (name, in_prose) not in subject.macros:
        template = _template(template_text(f"{name}.j2") or "", in_prose)
        subject.macros[name, in_prose] = template.make_module(names_in_scope(in_prose))
    return subject.macros[name, in_prose]


def one_paragraph(text: Any) -> str:
    """Join a template's lines."""
    closed_up = re.sub(r"[ \n]+(?=[.,;:)]+(\s|$))", "", str(text))
    return re.sub(r"[ \n]+", " ", closed_up).strip(" ")


def fill(template: str, values: Mapping[str, Any]) -> str:
    """Return a template's text. A frame among the values is a list of rows there."""
    given = {name: _for_a_template(value) for name, value in values.items()}
    return one_paragraph(_template(template).render(names_in_scope() | given))


def cells(spec: str, table: Any) -> list[str]:
    """Write one text for each row of a frame, a result or a list of dictionaries.

    The ``spec`` is an expression, or a template with braces, in the row's names or in ``row``.

    Examples
    --------
    >>> cells("{{ marker }}: {{ auc | ci }}", [dict(marker="crp", auc=0.7, low=0.6, high=0.8)])
    ['crp: 0.70 (0.60 to 0.80)']
    """
    scope, rows = names_in_scope(in_prose=False), [{"row": row, **row} for row in rows_of(table)]
    if "{" in spec:
        return [one_paragraph(_template(spec, False).render(scope | row)) for row in rows]
    name, filters = re.split(r"[^\w]", spec)[0], environment(False).filters
    usual = next((own for key, own in _FORMAT_BY_NAME.items() if re.search(key, name)), None)
    written = []
    for row in rows:
        value = _expression(spec)(scope | row)
        if is_absent(value) and not isinstance(value, jinja2.Undefined):
            value = wording.ABSENT
        elif usual and (isinstance(value, float) or (usual == "label" and spec == name)):
            value = filters[usual](value)
        written.append(one_paragraph(_written(value, filters)))
    return written
