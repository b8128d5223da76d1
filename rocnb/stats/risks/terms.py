"""Turn columns into the standardised terms of two nested models, on the rows that have them all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rocnb.columns.marker import as_marker
from rocnb.columns.outcome import Outcome, as_groups, encode_labels
from rocnb.errors import MAX_GROUPS, MAX_MODEL_TERMS, InputError, refusal
from rocnb.notes import ColumnName, Note, Phrase, all_columns
from rocnb.reading.sheet import Column
from rocnb.stats.core.models import subjects_of, with_intercept
from rocnb.stats.core.sample import Sample
from rocnb.stats.core.transforms import place_knots, spline_terms, take_logarithms
from rocnb.stats.rules.rule import term_name

# The knots of a spline, by the size that the smaller group must have for them.
_KNOTS = {1000: 7, 300: 6, 100: 5, 30: 4, 10: 3}
_SUBJECTS_PER_TERM = 4  # of the smaller group, for each term of the base model


@dataclass(frozen=True, eq=False)
class Term:
    """One term of a model. Its ``kind`` is "number", "logarithm", "spline" or "category"."""

    name: str
    column: str
    kind: str
    values: np.ndarray
    zero: float | None = None  # what a zero counts as, in a logarithm that met one
    knots: tuple[float, ...] = ()  # of the spline terms that follow this one
    levels: tuple[str, ...] = ()  # of a category: the reference, and its own

    @property
    def label(self) -> str:
        """The term as an equation has it."""
        return term_name(self.name, logarithm=self.kind == "logarithm")


@dataclass(frozen=True)
class ModelTerms:
    """``matrix`` has a row of ones, then each term standardised, with the cases first.

    The first ``n_base`` of its rows form the old model.
    """

    outcome: Outcome
    variables: list["Variable"]
    terms: list[Term]
    matrix: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    n_base: int
    sample: Sample
    n_dropped: int
    base: list[str]
    added: list[str]
    notes: tuple[Note, ...]

    @property
    def n_cases(self) -> int:
        """How many rows stand first, as cases."""
        return int(self.sample.is_case.sum())

    def positions(self, columns: Collection[str]) -> np.ndarray:
        """Return the rows of ``matrix`` that come from these columns."""
        return 1 + np.flatnonzero([term.column in columns for term in self.terms])


def build_terms(
    outcome: Outcome,
    base: Sequence[Column],
    added: Sequence[Column],
    categorical: Collection[str] = (),
    log: bool | str = False,
    splines: bool = False,
) -> ModelTerms:
    """Keep complete rows, cases first, and expand categories against their commonest level.

    Covariates of the outcome's design join the base, which is how a model is adjusted.
    """
    columns = [*base, *added]
    names = [outcome.name, *(column.name for column in columns)]
    if not base or not added or len(set(names)) < len(names):
        raise refusal("model_columns")
    if log not in (False, True, "auto"):
        raise InputError(f'log is {log!r}; it must be True, False or "auto".')
    if len(columns) > MAX_MODEL_TERMS:  # before a wide table is read in vain
        _check_size(len(columns), outcome.is_case.size)
    read = [_read(column, column.name in categorical) for column in columns]
    covariates = [
        Variable(each.name, each.values, list(each.labels) if each.labels else None)
        for each in (outcome.covariates)
        if each.name not in names
    ]
    read[len(base) : len(base)] = covariates
    keep = outcome.has_outcome.copy()
    for predictor in read:
        keep &= ~np.isnan(predictor.values)
    rows, sample, _ = subjects_of(outcome, keep, "the models", len(read))

    added_names = [column.name for column in added]
    base_names = [column.name for column in read if column.name not in added_names]
    terms = [term for column in read for term in _expand(column, rows, sample.role > 0)]
    _check_size(len(terms), int(np.count_nonzero(sample.role)))
    if log:
        graded = {column.name for column in read if column.grades}
        for place, term in enumerate(terms):
            if term.kind != "category" and term.name not in graded:
                terms[place] = _logged(term, forced=log is True and term.name in added_names)
    sample = sample.given(*(term.values for term in terms))
    if splines:
        terms = _with_splines(terms, base_names, sample)
    raw = np.array([term.values for term in terms])
    unit = np.abs(raw).max(axis=1)
    mean, sd = raw.mean(axis=1), (raw / unit[:, None]).std(axis=1, ddof=1) * unit
    standard = (raw - mean[:, None]) / sd[:, None]
    if repeated := _first_collinear(standard.compress(sample.role > 0, axis=1)):
        raise refusal("collinear_term", name=terms[repeated].name)
    return ModelTerms(
        outcome=outcome,
        variables=read,
        terms=terms,
        matrix=with_intercept(standard),
        mean=mean,
        sd=sd,
        n_base=1 + sum(term.column in base_names for term in terms),
        sample=sample,
        n_dropped=outcome.tally(~keep),
        base=base_names,
        added=added_names,
        notes=_notes(read, terms, sample, [covariate.name for covariate in covariates]),
    )


@dataclass(frozen=True)
class Variable:
    """A column as numbers, or as the codes of its ``labels``; NaN where it is missing."""

    name: str
    values: np.ndarray
    labels: list[str] | None = None
    censored: bool = False
    grades: list[str] | None = None


def is_categorical(column: Column) -> bool:
    """Tell whether a column holds labels rather than amounts."""
    if column.value_labels:
        return set(encode_labels(column.values, MAX_GROUPS)[1]) <= set(column.value_labels)
    text = column.values.dtype.kind in "OUT" and not column.problem
    return text and pd.api.types.infer_dtype(column.values, skipna=True) != "integer"


def _read(column: Column, categorical: bool) -> Variable:
    if categorical or is_categorical(column):
        codes, labels = as_groups(column)
        return Variable(column.name, np.where(codes < 0, np.nan, codes), labels)
    marker = as_marker(column)
    if np.isinf(values := marker.numbers()).any():
        raise InputError(f"Column {column.name!r} has an infinite value, which a model cannot use.")
    return Variable(column.name, values, censored=marker.censored, grades=marker.grades)


def as_numbers(column: Column, categorical: bool) -> list[np.ndarray]:
    """Return a column's amounts, or a 0/1 row for each category but the first; NaN in its gaps."""
    read = _read(column, categorical)
    if read.labels is None:
        return [read.values]
    gaps = np.isnan(read.values)
    return [np.where(gaps, np.nan, read.values == code) for code in range(1, len(read.labels))]


def _expand(read: Variable, rows: np.ndarray, counted: np.ndarray) -> list[Term]:
    name, values = read.name, read.values[rows]
    if not np.ptp(values[counted]):
        raise InputError(f"Column {name!r} is constant on the complete rows. Leave it out.")
    if read.labels is None:
        yes_or_no = ((values == 0) | (values == 1)).all()
        return [Term(name, name, "category" if yes_or_no else "number", values)]
    present, sizes = np.unique(values[counted].astype(int), return_counts=True)
    reference = present[sizes.argmax()]
    terms = []
    for code in present[present != reference]:
        contrast = Phrase(ColumnName(name), f": {read.labels[code]} vs {read.labels[reference]}")
        levels = read.labels[reference], read.labels[code]
        terms.append(Term(contrast, name, "category", 1.0 * (values == code), levels=levels))
    return terms


def _logged(term: Term, forced: bool) -> Term:
    """Take a skewed term's logarithm. This never sees the outcome, so it biases no test."""
    values = term.values[None] / np.abs(term.values).max()
    logarithms = take_logarithms(term.values[None], np.ones(1, bool))
    positive = term.values.min() > 0
    if not (forced and positive) and not logarithms.helpful(values, np.ones(values.size)).size:
        return term
    zero = None if positive else float(logarithms.zero[0])
    return replace(term, kind="logarithm", values=logarithms.values[0], zero=zero)


def _with_splines(terms: list[Term], base: list[str], sample: Sample) -> list[Term]:
    """Give each numeric base term a spline, with knots limited by the smaller group's size.

    Otherwise a marker that merely follows a curve in the base would seem to add information.
    """
    counted, smaller = sample.role > 0, min(sample.group_units)
    in_base = [term for term in terms if term.column in base]
    amounts = [term for term in in_base if term.kind != "category"]
    room = min(smaller // _SUBJECTS_PER_TERM - len(in_base), MAX_MODEL_TERMS - len(terms))
    wanted = next((knots for size, knots in _KNOTS.items() if smaller >= size), 0)
    if (number := min(wanted, 2 + room // max(len(amounts), 1))) < 3:
        return terms
    bent, kept = [], [term.values[counted] for term in terms]
    for term in terms:
        knots = place_knots(term.values[counted], number) if term in amounts else ()
        rows = spline_terms(term.values, knots) if knots else ()
        # An added marker, or another base column, may itself be such a curve.
        if not knots or _first_collinear(np.array([*kept, *(row[counted] for row in rows)])):
            bent.append(term)
            continue
        kept += [row[counted] for row in rows]
        bent.append(replace(term, knots=knots))
        for place, row in enumerate(rows, 1):
            bent.append(Term(Phrase(term.label, "′" * place), term.column, "spline", row))
    return bent


def _check_size(n_terms: int, n_rows: int) -> None:
    if n_terms > min(MAX_MODEL_TERMS, n_rows // 2):
        raise refusal("too_many_terms", n_terms=n_terms, n_rows=n_rows, limit=MAX_MODEL_TERMS)


def _first_collinear(values: np.ndarray) -> int | None:
    """Return the place of the first row of values that those before it already give."""
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(axis=1, keepdims=True)
    least = 1e-6 * np.sqrt(np.einsum("ti,ti->t", centred, centred))
    # What some of the subjects leave unexplained, all of them do too.
    for subjects in (centred[:, :: 1 + centred.shape[1] // 5000], centred):
        if not (repeats := np.abs(np.diag(np.linalg.qr(subjects.T, mode="r"))) < least).any():
            return None
    return int(repeats.argmax())


def _notes(
    read: list[Variable], terms: list[Term], sample: Sample, covariates: list[str]
) -> tuple[Note, ...]:
    notes = [Note("censored-model", marker=column.name) for column in read if column.censored]
    if logged := [term.name for term in terms if term.kind == "logarithm"]:
        notes.append(Note("logged-model", columns=all_columns(logged)))
    notes += [Note("logged-zero", column=t.name, value=t.zero) for t in terms if t.zero is not None]
    if covariates:
        notes.append(Note("adjusted-model", columns=covariates))
    if (smaller_group := min(sample.group_units)) < 10 * len(terms):
        key = "few_subjects-model_clusters" if sample.is_clustered else "few_subjects-model"
        notes.append(Note(key, n=smaller_group, n_terms=len(terms)))
    return tuple(notes)
