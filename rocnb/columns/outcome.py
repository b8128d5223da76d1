"""Outcomes, classes and groups: columns whose values are labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rocnb.columns import headings
from rocnb.columns.design import Covariate, Design, FollowUp
from rocnb.errors import MAX_GROUPS, EmptyGroupError, InputError, first_few, refusal, spelled
from rocnb.names import as_list, encoding_hint, label_key, label_text
from rocnb.reading.labels import KNOWN_PAIRS, yes_or_no
from rocnb.reading.sheet import Column

_TWINS = {"true": "1", "false": "0", "1": "true", "0": "false"}
MOST_LABELS = 1000
_POOLING = ","  # between the values of one class, where classes are given as text


@dataclass(frozen=True)
class Classes:
    """Each row's class (-1 for none), and each class's label and values, least diseased first."""

    codes: np.ndarray
    labels: tuple[str, ...]
    values: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Outcome:
    """Which rows are cases. ``known`` is None where every row is a case or a control.

    The values are as ``positive`` and ``negative`` would name them, and the labels are for readers.
    ``ci`` names the interval that every AUC of this outcome gets, so that no two can disagree.
    """

    name: str
    is_case: np.ndarray
    known: np.ndarray | None = None
    case_label: str = "1"
    control_label: str = "0"
    case_value: str | list[str] = "1"
    control_value: str | list[str] = "0"
    design: Design | None = None
    classes: Classes | None = None
    ci: str = "envelope"

    @property
    def has_outcome(self) -> np.ndarray:
        """``known`` as a mask in every case."""
        return np.ones(self.is_case.size, bool) if self.known is None else self.known

    @property
    def is_control(self) -> np.ndarray:
        """Which rows are controls. A row without an outcome is in neither group.

        Nor is one that was censored before the horizon, although its outcome is known so far.
        """
        return self.has_outcome & (self.follow_up.is_control if self.follow_up else ~self.is_case)

    @property
    def follow_up(self) -> FollowUp | None:
        return self.design.follow_up if self.design else None

    @property
    def covariates(self) -> tuple[Covariate, ...]:
        return self.design.covariates if self.design else ()

    def tally(self, rows: np.ndarray) -> int:
        """Return how many subjects the rows in a mask stand for."""
        return self.design.tally(rows) if self.design else int(np.count_nonzero(rows))

    def unadjusted(self) -> "Outcome":
        """Return the outcome without the covariates of its design."""
        if not (self.design and self.design.covariates):
            return self
        design = replace(self.design, covariates=(), adjust_method=None)
        return replace(self, design=design if design.names else None)

    def subset(self, keep: np.ndarray) -> "Outcome":
        """Return the outcome of some rows."""
        known = self.has_outcome[keep]
        return replace(
            self,
            is_case=self.is_case[keep],
            known=None if known.all() else known,
            design=self.design and self.design.take(keep),
            classes=self.classes and replace(self.classes, codes=self.classes.codes[keep]),
        )


def encode_labels(values: Any, most: int) -> tuple[np.ndarray, list[str]]:
    """Return each row's code (-1 if missing) and the labels, in order of appearance.

    Once there are more than ``most`` labels, the rest are not examined and have code -1.
    """
    codes, distinct = pd.factorize(values)
    merged = np.full(len(distinct) + 1, -1)
    code_of: dict[str, int] = {}
    labels: list[str] = []
    for position, value in enumerate(distinct):
        merged[position] = code_of.setdefault(label_key(value), len(labels))
        if merged[position] == len(labels):
            labels.append(label_text(value))
            if len(labels) > most:
                break
    return merged[codes], labels


def as_groups(column: Any) -> tuple[np.ndarray, list[str]]:
    """Return codes (-1 if missing) and sorted labels for a column of subgroups or categories."""
    codes, labels = encode_labels(column.values, MAX_GROUPS)
    if len(labels) > MAX_GROUPS:
        raise refusal("too_many_groups", column=column, limit=MAX_GROUPS)
    numeric = all(label.lstrip("-").isdecimal() for label in labels)
    order = sorted(
        range(len(labels)), key=lambda i: int(labels[i]) if numeric else labels[i].lower()
    )
    named = [column.value_labels.get(labels[i], labels[i]) for i in order]
    return np.append(np.argsort(order), -1).astype(int)[codes], named


def as_outcome(
    column: Any, positive: Any = None, negative: Any = None, followed: bool = False
) -> Outcome:
    """Decide which rows are cases and which are controls, or refuse with the values seen.

    Each side may have several values. Once both are given, rows with any other are in neither.
    """
    positive, negative = as_list(positive), as_list(negative)
    if column.outcome is not None:
        if negative or positive not in ([], as_list(column.outcome.case_value)):
            raise refusal("groups_already_chosen")
        return column.outcome
    values, name = column.values, column.name
    doubtful = headings.may_flag_no_event(name, followed)
    if not (positive or negative or doubtful) and isinstance(values, np.ndarray):
        if values.dtype.kind == "b":
            return Outcome(name, values, None, "True", "False", "True", "False")
        if values.dtype.kind in "iuf" and not column.value_labels:
            is_case = values == 1
            if np.count_nonzero(is_case) == np.count_nonzero(values):
                return Outcome(name, is_case)

    codes, labels = encode_labels(values, MOST_LABELS)
    if not labels:
        raise InputError(f"Outcome {name!r} has no values, so there is no case and no control.")
    cases = [code_of_value(value, column, labels, "positive") for value in positive]
    controls = [code_of_value(value, column, labels, "negative") for value in negative]
    if both := set(cases) & set(controls):
        raise refusal("positive_and_negative", label=labels[both.pop()])
    others = [code for code in range(len(labels)) if code not in cases + controls]
    unnamed_sides = [cases, controls].count([])
    if 0 < unnamed_sides < len(others) or len(labels) > MOST_LABELS:
        raise _too_many_values(column, codes, labels, cases, controls)
    if not cases and not controls:
        cases = _usual_cases(column, labels, doubtful)
    elif not cases:
        cases = others
    controls = controls or [code for code in others if code not in cases]
    is_case = np.isin(codes, cases)
    known = is_case | np.isin(codes, controls)
    return Outcome(
        name,
        is_case,
        None if known.all() else known,
        case_label=" or ".join(shown_label(column, labels[code]) for code in cases),
        control_label=" or ".join(shown_label(column, labels[code]) for code in controls),
        case_value=_as_typed(labels, cases),
        control_value=_as_typed(labels, controls),
    )


def shown_label(column: Any, label: str) -> str:
    """Write a code with its meaning, where the file gives one."""
    meaning = column.value_labels.get(label, label)
    return label if meaning == label else f"{label} ({meaning})"


def _as_typed(labels: list[str], codes: list[int]) -> str | list[str]:
    values = [labels[code] for code in codes]
    return values if len(values) > 1 else "".join(values)


def _seen(column: Any, labels: list[str]) -> str:
    return first_few([repr(shown_label(column, label)[:60]) for label in labels[:9]], 8)


def code_of_value(value: Any, column: Any, labels: list[str], option: str) -> int:
    """Find a value among the labels, as itself or by the meaning that the file gives it."""
    keys, key = [label_key(label) for label in labels], label_key(value)
    by_meaning = {label_key(text): code for code, text in column.value_labels.items()}
    for wanted in (key, by_meaning.get(key), _TWINS.get(key)):
        if wanted in keys:
            return keys.index(wanted)
    kind = {"positive": "case", "negative": "control"}.get(option, "class")
    found = {
        "name": column.name,
        "seen": _seen(column, labels),
        "hint": encoding_hint(value, labels),
    }
    raise refusal("outcome_value_absent", **found, kind=kind, value=value, option=option)


def _usual_cases(column: Any, labels: list[str], doubtful: bool) -> list[int]:
    """Take 1, yes or true for disease, unless the heading or the codes' labels say otherwise."""
    keys = [label_key(label) for label in labels]
    case, control = next((pair for pair in KNOWN_PAIRS if set(keys) <= set(pair)), (None, None))
    meanings = [column.value_labels.get(code, "") for code in (case, control)]
    lead = headings.illness(meanings[0]) - headings.illness(meanings[1])
    worded = lead > 0 and all(yes_or_no(meaning) is None for meaning in meanings)
    if case is None or lead < 0 or (doubtful and not worded):
        about = {"name": column.name, "seen": _seen(column, labels), "labels": labels}
        raise refusal("which_label_is_disease", **about, doubtful=doubtful)
    return [code for code, key in enumerate(keys) if key == case]


def _too_many_values(
    column: Any, codes: np.ndarray, labels: list[str], cases: list[int], controls: list[int]
) -> InputError:
    """Name a row with the third commonest value, and offer the options as far as they are known."""
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable").tolist()
    third = commonest[2]
    keys = [label_key(label) for label in labels]
    for case, control in KNOWN_PAIRS:
        if not (cases or controls) and {case, control} == {keys[code] for code in commonest[:2]}:
            cases = [keys.index(case)]
    if cases and not controls:
        controls = [next(code for code in commonest if code not in cases)]
    results = column.values.dtype.kind == "f" and len(labels) > 8
    stacking = f" For a column of results per group, give {spelled('groups')}." if results else ""
    wanted = [
        spelled(option, *([labels[code] for code in chosen] or ["VALUE"]))
        for option, chosen in (("positive", cases), ("negative", controls))
    ]
    place = column.locate(int((codes == third).argmax()))
    found = {"name": column.name, "value": shown_label(column, labels[third])[:60], "place": place}
    return refusal("third_value", **found, seen=_seen(column, labels), fix=wanted, more=stacking)


def require_both_groups(n_cases: float, n_controls: float, outcome: str, subject: str) -> None:
    """Refuse data in which one group has no usable row."""
    if not (n_cases and n_controls):
        of_outcome = f" of outcome {outcome!r}" if outcome else ""
        raise EmptyGroupError(
            f"No {'control' if n_cases else 'case'} is left for {subject!r}: {n_cases:,.0f} cases "
            f"and {n_controls:,.0f} controls{of_outcome} have a value, and both groups are "
            "needed. Check the outcome's coding and the missing values."
        )


def _values_of(entry: Any, keys: set[str]) -> list[Any]:
    """Return one class's values. Text is split at commas, unless it is a value as it stands."""
    if isinstance(entry, str) and _POOLING in entry and label_key(entry) not in keys:
        return [value.strip() for value in entry.split(_POOLING)]
    return as_list(entry)


def _label(column: Column, values: list[str], in_prose: bool) -> str:
    label = " or ".join(shown_label(column, value) for value in values)
    return f"class {label}" if in_prose and label[0].isdigit() else label


def as_classes(column: Column, classes: Any, *, in_prose: bool = False) -> Outcome:
    """Give each row its class. Rows with any other value have no outcome.

    As two groups, the first class is the controls and all later ones are the cases. Labels
    that will stand ``in_prose`` do not begin with a bare number.
    """
    if column.outcome is not None:
        if classes is not None or column.outcome.classes is None:
            raise InputError(f"A cohort's outcome has its groups. Give {spelled('classes')} there.")
        return column.outcome
    entries = as_list(classes)
    if not 2 <= len(entries) <= MAX_GROUPS:
        raise refusal("number_of_classes", limit=MAX_GROUPS)
    row_codes, labels = encode_labels(column.values, MOST_LABELS)
    if len(labels) > MOST_LABELS:
        raise InputError(f"Outcome {column.name!r} has too many different values to be classes.")
    keys = set(map(label_key, [*labels, *column.value_labels.values()]))
    members = [
        [code_of_value(value, column, labels, "classes") for value in _values_of(entry, keys)]
        for entry in entries
    ]
    class_of = np.full(len(labels) + 1, -1, np.int8)
    for number, codes in enumerate(members):
        if not codes:
            raise InputError(f"Class {number + 1} of {spelled('classes')} has no value.")
        if repeated := [code for code in codes if class_of[code] >= 0]:
            raise InputError(f"{spelled('classes')} names {labels[repeated[0]]!r} more than once.")
        class_of[codes] = number
    named = Classes(
        codes=class_of[row_codes],
        labels=tuple(_label(column, [labels[c] for c in member], in_prose) for member in members),
        values=tuple(tuple(labels[code] for code in member) for member in members),
    )
    whole = Outcome(column.name, named.codes > 0, classes=named)
    return replace(between(whole, [0], list(range(1, len(members)))), classes=named)


def between(outcome: Outcome, controls: list[int], cases: list[int]) -> Outcome:
    """Return the outcome that sets some classes against others, and leaves out the rest."""
    classes = outcome.classes
    assert classes is not None
    side_of = np.zeros(len(classes.labels), np.int8)
    side_of[controls], side_of[cases] = 1, 2
    sides = side_of[classes.codes] * (outcome.has_outcome & (classes.codes >= 0))
    is_case, known = sides == 2, sides > 0
    return replace(
        outcome,
        is_case=is_case,
        known=None if known.all() else known,
        case_label=" or ".join(classes.labels[number] for number in cases),
        control_label=" or ".join(classes.labels[number] for number in controls),
        case_value=[value for number in cases for value in classes.values[number]],
        control_value=[value for number in controls for value in classes.values[number]],
        classes=None,
    )


def refuse_beside_classes(options: Mapping[str, Any]) -> None:
    """Refuse any of these options that was given, since each needs cases and controls."""
    for option, value in options.items():
        if value is not None and not (isinstance(value, list) and not value):
            raise refusal("option_beside_classes", option=option)
