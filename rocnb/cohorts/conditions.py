"""Choose rows by conditions, which are parsed and never run, and set a validation cohort apart."""

import operator
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rocnb.cohorts.cohort import Cohort
from rocnb.cohorts.roles import DATE, IDENTIFIER, NUMERIC, ROW_NUMBER, Role, role_of
from rocnb.columns import headings
from rocnb.columns.marker import as_codes
from rocnb.errors import MAX_GROUPS, InputError, refusal, spelled
from rocnb.names import as_list, encoding_hint, label_key, name_key
from rocnb.notes import Note
from rocnb.reading.labels import numbers_among
from rocnb.reading.sheet import Column
from rocnb.reading.table import Table
from rocnb.stats.curves.thresholds import FEWEST_SHOWN
from rocnb.stats.risks.terms import is_categorical

WITHHELD = "(withheld)"  # in a report, for values that could single out a patient
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ROUND_DATE = re.compile(r"\d{4}(-?\d\d-?(01|30|31))?")
_SIGN = re.compile(r"[<>!=]=|<>|[<>=≤≥≠]|\s(not\s+)?in\s")
_ORDERS = {">=": operator.ge, "≥": operator.ge, "<=": operator.le, "≤": operator.le}
_ORDERS |= {">": operator.gt, "<": operator.lt}
_EQUALS = ("=", "==", "in")


def condition_column(table: Table, condition: str) -> str:
    """Return the name of the column that a condition is about."""
    return _parts(table, condition)[0]


def rows_where(
    table: Table,
    conditions: Sequence[str],
    patient: str | None,
    set_aside: Collection[str] = (),
    by_patient: bool = False,
    readers: Collection[str] = (),
) -> Table:
    """Keep the rows that meet the conditions, and record how many each left out.

    ``patient`` names the column that says whose a row is, and ``set_aside`` those of ``exclude``.
    Rows that are yet to be gathered are counted ``by_patient``, as the patients who have none left.
    """
    if not conditions:
        return table
    holds = {condition: _meets(table, condition) for condition in conditions}
    rows, failures = np.arange(len(table.frame)), np.sum([~met for met in holds.values()], axis=0)
    patients = as_codes(table.column(patient)) if patient else rows
    counted, keep = patients if by_patient else rows, np.ones(rows.size, bool)
    excluded, notes = dict(table.excluded), list(table.notes)
    for condition, met in holds.items():
        before, keep = keep, keep & met
        if not keep.any():
            raise InputError(f"No row is left after {spelled('where', condition)}.")
        name, sign, text = _parts(table, condition)
        concerned = failures == ~met  # the rows that the other conditions leave
        column = replace(table.column(name), values=table.column(name).values[concerned])
        role = role_of(table, name)
        if name in set_aside and sign not in _ORDERS:  # it may hold names, under any heading
            role = IDENTIFIER
        named = name == patient or name in readers or headings.says_reader(name)
        private = named or _singles_out(column, role, patients[concerned], sign, text)
        wording = f"{name} {sign} {WITHHELD}" if private else condition
        n_lost = pd.unique(counted[before]).size - pd.unique(counted[keep]).size
        excluded[condition] = wording, n_lost
        if by_patient:
            notes.append(Note("rows_chosen", condition=wording, n=(before & ~met).sum()))
    return replace(table.subset(keep), excluded=excluded, notes=tuple(notes))


def _singles_out(column: Column, role: Role, patients: np.ndarray, sign: str, text: str) -> bool:
    """Tell whether the values that a condition names in a column could identify a patient."""
    name, texts = column.name, _listed(sign, text)
    is_date = role == DATE or _DAY.fullmatch(texts[0]) is not None
    birthday = is_date and len(texts[0]) > 4 and headings.says_birth(name)
    personal = birthday or headings.says_patient(name) or headings.says_name(name)
    coded = personal or role in (IDENTIFIER, ROW_NUMBER)
    if sign in _ORDERS:
        # A year or the turn of a month bounds a study. Another day may be a patient's own.
        is_odd_day = is_date and not _ROUND_DATE.fullmatch(texts[0])
        return coded or (is_odd_day and _fewest_holders(column, texts, patients) > 0)
    n_values, n_patients = pd.Series(column.values).nunique(), pd.unique(patients).size
    if coded and n_values > (3 if personal else 7):
        return True
    are_categories = n_values <= min(MAX_GROUPS, max(2, n_patients / 3), n_patients - 1)
    are_results = role == NUMERIC and (2 * n_values <= n_patients or texts == ["0"])
    if are_categories or are_results:
        return False
    return coded or is_date or _fewest_holders(column, texts, patients) < FEWEST_SHOWN


def _fewest_holders(column: Column, texts: list[str], patients: np.ndarray) -> int:
    """Return how many patients have the rarest of some values. A time of day does not count."""
    codes, distinct = pd.factorize(column.values)
    keys = np.array([re.sub(r"[ t]\d\d:.*", "", label_key(value)) for value in distinct])
    held = (np.flatnonzero(keys == label_key(_as_coded(column, text))) for text in texts)
    return min(pd.unique(patients[np.isin(codes, holding)]).size for holding in held)


def _listed(sign: str, text: str) -> list[str]:
    return list(map(_unquoted, text.strip("()[], ").split(",") if sign.endswith("in") else [text]))


def _meets(table: Table, condition: str) -> np.ndarray:
    """Return the rows for which a condition holds. One without a value meets only ``= ''``."""
    name, sign, text = _parts(table, condition)
    column = table.column(name)
    if column.problem:
        raise InputError(column.problem)
    if text.startswith(WITHHELD):
        raise InputError(f"The report did not show the value in {condition!r}. Write it in again.")
    if sign in _ORDERS:
        values, bound = _on_a_scale(column, _unquoted(text), condition)
        return np.asarray(_ORDERS[sign](values, bound))
    codes, distinct = pd.factorize(column.values)
    named = [_code_of(column, distinct, x, condition) if x else [-1] for x in _listed(sign, text)]
    among = np.isin(codes, np.concatenate(named))
    return among if sign in _EQUALS else ~among & (codes >= 0)


def _parts(table: Table, condition: str) -> tuple[str, str, str]:
    """Split at the first sign that has a column to its left, since a name may hold one too."""
    splits = [
        (_unquoted(condition[: sign.start()]), " ".join(sign[0].split()), condition[sign.end() :])
        for sign in _SIGN.finditer(condition)
    ]
    if not splits or not splits[-1][2].strip():
        raise refusal("condition_syntax", condition=condition)
    keys = set(map(name_key, table.frame.columns))
    name, sign, text = next((split for split in splits if name_key(split[0]) in keys), splits[0])
    return table.find(name), sign, text.strip()


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'`])(.*)\1$""", r"\2", text.strip())


def _as_coded(column: Column, text: str) -> str:
    """Return the code whose value label this is, or else the text."""
    codes = {label_key(meaning): code for code, meaning in column.value_labels.items()}
    return codes.get(label_key(text), text)


def _code_of(column: Column, distinct: Any, text: str, condition: str) -> np.ndarray:
    """Return the positions among the distinct values of those that a text names."""
    text = _as_coded(column, text)
    if distinct.dtype.kind in "iuf" and (number := numbers_among([text])):
        return np.flatnonzero(np.asarray(distinct) == number[0])
    found = np.flatnonzero([label_key(value) == label_key(text) for value in distinct])
    if not found.size:
        seen, hint = list(map(str, distinct[:9])), encoding_hint(text, distinct[:1000])
        about = {"name": column.name, "text": text, "condition": condition}
        raise refusal("value_of_condition_absent", **about, seen=seen, hint=hint)
    return found


def _on_a_scale(column: Column, text: str, condition: str) -> tuple[Any, Any]:
    """Return a column's values and a bound, as numbers, places among grades, or dates."""
    values = column.values
    if getattr(values, "ordered", False):
        place = _code_of(column, values.categories, text, condition)[0]
        return np.where(values.codes < 0, np.nan, values.codes), place
    if values.dtype.kind in "biuf" and (number := numbers_among([_as_coded(column, text)])):
        return pd.Series(values).to_numpy(float, na_value=np.nan), number[0]
    if values.dtype.kind in "OM" and _DAY.fullmatch(text):
        try:
            dates = pd.to_datetime(values, format="ISO8601").tz_localize(None)
            return dates.normalize(), pd.Timestamp(text)
        except ValueError:
            pass
    raise refusal("condition_not_ordered", condition=condition)


def split_table(table: Table, settings: Mapping[str, Any]) -> tuple[Table, Table, list[str]]:
    """Return the rows to develop on, those that meet the conditions, and the conditions' words."""
    conditions = list(dict.fromkeys(settings["validation_where"]))
    patient = settings["cluster"] and table.find(settings["cluster"])
    try:
        aside = rows_where(table, conditions, patient, as_list(settings["exclude"]))
    except InputError as error:
        raise InputError(
            str(error).replace(spelled("where"), spelled("validation_where"))
        ) from None
    is_aside = np.isin(table.rows, aside.rows)
    if is_aside.all():
        raise InputError(f"{spelled('validation_where', conditions)} leaves no row to develop on.")
    if patient:
        patients = as_codes(table.column(patient))
        if shared := np.intersect1d(patients[is_aside], patients[~is_aside]).size:
            raise refusal("clusters_in_both_cohorts", shared=shared, patient=patient)
    words = [aside.excluded[condition][0] for condition in conditions]
    return table.subset(~is_aside), table.subset(is_aside), words


def _labels_of(cohort: Cohort, name: str) -> dict[Any, str]:
    values = pd.Series(cohort.column(name).values).dropna().unique().tolist()
    if name == cohort.outcome.name:
        values += list(cohort.flow.set_aside)
    return {label_key(value): str(value) for value in values}


def validation_options(development: Cohort, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the data options that read a table just as the development cohort was read."""
    markers = development.markers
    grades = {markers.names[at]: one.grades for at, one in markers.special.items() if one.grades}
    orders = [f"{name}={','.join(own)}" for name, own in grades.items()]
    return {
        **settings,
        **dict.fromkeys(["by", "adjust", "adjust_method", "exclude", "validation_where"]),
        "markers": list(markers.names),
        "describe": development.other_columns or None,
        "order": settings["order"] or orders or None,
    }


def refuse_shared_patients(validation: Cohort, development: Cohort) -> None:
    """Refuse two tables with many more equal rows between them than within either."""
    first, second = (
        pd.util.hash_pandas_object(one.frame[development.frame.columns], index=False).value_counts()
        for one in (development, validation)
    )
    n1, n2, between = first.sum(), second.sum(), (first * second).sum()
    chance = max((own * (own - 1)).sum() / own.sum() ** 2 for own in (first, second))
    if between > 3 * chance * n1 * n2 + 10 or first.sort_index().equals(second.sort_index()):
        shared = np.minimum(*first.align(second, fill_value=0)).sum()
        raise refusal("patients_in_both_cohorts", n=int(shared))


def matched(validation: Cohort, development: Cohort) -> Cohort:
    """Return the validation cohort with the other's markers and labels; refuse another coding."""
    outcome, directions = development.outcome, {c.name: c.direction for c in development.curves}
    covariates = [covariate.name for covariate in outcome.covariates]
    for name in (outcome.name, *development.base, *covariates, *directions):
        before, now = (is_categorical(cohort.column(name)) for cohort in (development, validation))
        has_labels = before or now or name in (outcome.name, *development.categorical)
        is_graded = name in development.markers.names and before == now
        if has_labels and not is_graded:
            known, found = _labels_of(development, name), _labels_of(validation, name)
            if new := [found[key] for key in found if key not in known]:
                raise refusal("coded_differently", name=name, new=new, known=known.values())
    detailed = validation.markers.subset(np.isin(validation.markers.names, list(directions)))
    return replace(
        validation,
        markers=detailed,
        directions=directions,
        top=len(detailed),
        labels=development.labels,
    )
