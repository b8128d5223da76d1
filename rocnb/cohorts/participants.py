"""Who was analysed: the flow of rows, the results that each group lacks, and a paper's Table 1."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rocnb.columns.design import Design
from rocnb.columns.marker import MarkerSet, as_marker
from rocnb.columns.outcome import Outcome, as_groups
from rocnb.notes import Note
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.groups import quartiles
from rocnb.stats.curves.thresholds import FEWEST_SHOWN
from rocnb.stats.risks.terms import is_categorical

if TYPE_CHECKING:
    from rocnb.cohorts.cohort import Cohort

UNEVEN_BY = 0.2  # the difference between the groups' shares of missing results that is "much"
_QUARTILES = ("q1", "median", "q3")
_COLUMNS = ["column", "level", "group", "n", "missing", "count", "share", *_QUARTILES]


@dataclass(frozen=True, kw_only=True)
class Flow:
    """What became of a table's rows. Each is counted once, under the first heading that fits.

    Attributes
    ----------
    rows : int
        Rows read.
    excluded : dict
        For each condition of ``where``, the rows that it left out. Values that could single out
        a patient are withheld from its wording.
    set_aside : dict
        For each outcome value that means neither case nor control, its rows.
    without_outcome : int
    without_design : dict
        For each column of the study design, such as the weights, the rows that lack it.
    cases, controls : int
        With ``count``, these and the next two are the subjects that the rows stand for.
    censored : int
        Those who left before the horizon with no event.
    competing : int
        Those with a competing event before the horizon, if they are not among the controls.
    clusters : dict or None
        With ``cluster``, the patients in ``all``, and those with ``cases`` and with ``controls``.
    """

    rows: int
    excluded: dict[str, int] = field(default_factory=dict)
    set_aside: dict[str, int] = field(default_factory=dict)
    without_outcome: int = 0
    without_design: dict[str, int] = field(default_factory=dict)
    cases: int = 0
    controls: int = 0
    censored: int = 0
    competing: int = 0
    clusters: dict[str, int] | None = None

    def with_groups(self, outcome: Outcome) -> "Flow":
        """Return the flow with the counts that an outcome and its design decide."""
        design, known = outcome.design or Design(), outcome.has_outcome
        subjects = {"cases": outcome.is_case, "controls": outcome.is_control}
        clusters = None
        if design.cluster is not None:
            groups = {"all": known, **subjects}
            clusters = {name: np.unique(design.cluster[rows]).size for name, rows in groups.items()}
        if follow_up := design.follow_up:
            subjects["censored"] = known & follow_up.is_censored
            subjects["competing"] = known & follow_up.had_competing & ~outcome.is_control
        sizes: dict[str, Any] = {name: design.tally(rows) for name, rows in subjects.items()}
        return replace(self, without_design=dict(design.lacking), clusters=clusters, **sizes)


def gap_table(markers: MarkerSet, outcome: Outcome) -> pd.DataFrame:
    """Count, for each marker, the cases and controls that have it, lack it, or are censored."""
    groups = outcome.is_case, outcome.is_control
    totals = np.array([[outcome.tally(rows)] for rows in groups])
    missing, censored = np.zeros((2, 2, len(markers)), int)
    absent = np.isnan(markers.values)
    for position in np.flatnonzero(absent.any(axis=1)).tolist():
        missing[:, position] = [outcome.tally(rows & absent[position]) for rows in groups]
    for position, marker in markers.special.items():
        for counts in marker.censored_counts(outcome).values():
            censored[:, position] += counts
    kinds = "", "_missing", "_censored"
    columns = [f"{group}{kind}" for kind in kinds for group in ("cases", "controls")]
    table = np.concatenate([totals - missing, missing, censored]).T
    return pd.DataFrame(table, pd.Index(markers.names, name="marker"), columns)


def gap_notes(gaps: pd.DataFrame) -> list[Note]:
    """Name the markers that one group lacks much more often, and not just by chance."""
    cases, controls, cases_missing, controls_missing = gaps.to_numpy().T[:4]
    n1, n0 = cases + cases_missing, controls + controls_missing
    in_cases, in_controls = cases_missing / n1, controls_missing / n0
    overall = (cases_missing + controls_missing) / (n1 + n0)
    chance = np.sqrt(overall * (1 - overall) * (1 / n1 + 1 / n0))
    difference = np.abs(in_cases - in_controls)
    uneven = np.flatnonzero((difference >= UNEVEN_BY) & (difference > 2 * chance))
    worst = [
        Note("uneven_gaps-marker", marker=gaps.index[m], cases=in_cases[m], controls=in_controls[m])
        for m in sorted(uneven, key=lambda m: -difference[m])[:3]
    ]
    key = "uneven_gaps-many" if len(uneven) > 3 else "uneven_gaps"
    return [Note(key, gaps=worst, n=len(uneven))] if worst else []


def _values(cohort: "Cohort", name: str) -> tuple[np.ndarray, list[str] | None]:
    """Return a column's numbers, or else its codes with the names of its levels."""
    column = cohort.column(name)
    if name in (cohort.by, *cohort.categorical) or is_categorical(column):
        codes, levels = as_groups(column)
        return np.where(codes < 0, np.nan, codes), levels
    marker = as_marker(column)
    values = marker.numbers()
    if marker.grades is None and np.isin(values[~np.isnan(values)], (0, 1)).all():
        return values, ["0", "1"]
    return values, marker.grades


def _groups(outcome: Outcome) -> dict[str, np.ndarray]:
    """Return the rows of the cases, of the controls, and of any whom follow-up left in neither."""
    if classes := outcome.classes:
        codes = np.where(outcome.has_outcome, classes.codes, -1)
        return {label: codes == code for code, label in enumerate(classes.labels)}
    groups = {"cases": outcome.is_case, "controls": outcome.is_control}
    if follow_up := outcome.follow_up:
        others = outcome.has_outcome & ~outcome.is_control
        ended = {"competing": follow_up.had_competing, "censored": follow_up.is_censored}
        groups |= {group: rows & others for group, rows in ended.items() if (rows & others).any()}
    return groups


def _weights(outcome: Outcome, rows: np.ndarray, size: int) -> np.ndarray | None:
    """Return some rows' weights times their counts, scaled to add up to ``size``."""
    design = outcome.design
    if design is None or (design.weight is None and design.count is None):
        return None
    weight = Sample.of(outcome, rows).weight
    return weight * (size / (weight.sum() or 1))


def _on_common_levels(cohorts: Iterable["Cohort"], name: str) -> tuple[list[np.ndarray], Any]:
    """Return `_values` of several cohorts, with codes that refer to one list of levels."""
    values, levels_of_each = zip(*(_values(cohort, name) for cohort in cohorts), strict=True)
    if None in levels_of_each:
        return list(values), None
    levels = list(dict.fromkeys(chain(*levels_of_each)))
    places = [dict(enumerate(map(levels.index, names))) for names in levels_of_each]
    return [pd.Series(a).map(b).to_numpy() for a, b in zip(values, places, strict=True)], levels


def _rows(cohorts: dict[str, "Cohort"], name: str) -> Iterator[dict[str, Any]]:
    columns, levels = _on_common_levels(cohorts.values(), name)
    # Of two levels, the second says it all.
    shown = [None] if levels is None else range(len(levels) == 2, len(levels))
    for code, ((which, cohort), values) in product(
        shown, zip(cohorts.items(), columns, strict=True)
    ):
        tally = cohort.outcome.tally
        for group, members in _groups(cohort.outcome).items():
            rows = members & ~np.isnan(values)
            present, size = values[rows], tally(rows)
            weight = _weights(cohort.outcome, rows, size)
            row = {"column": name, "group": group, "n": size, "missing": tally(members) - size}
            row["cohort"] = which
            if code is not None and levels is not None:
                row["level"] = levels[code]
            if size < FEWEST_SHOWN or (weight is not None and not weight.any()):
                yield row
            elif code is None:
                yield row | dict(zip(_QUARTILES, quartiles(present, weight), strict=True))
            else:
                share = float(np.average(present == code, weights=weight))
                yield row | {"count": tally(rows & (values == code)), "share": share}


def characteristics(cohort: "Cohort") -> pd.DataFrame:
    """Describe a cohort's columns among its cases and among its controls: a paper's Table 1.

    Parameters
    ----------
    cohort : Cohort
        Its columns named by ``describe``, ``base``, ``by`` and ``adjust`` come before the
        detailed markers.

    Returns
    -------
    pandas.DataFrame
        For each column and ``group``, the ``n`` subjects with a value and those ``missing`` one;
        then the quartiles, or the ``count`` and ``share`` at each ``level``. Sampling weights apply
        to quartiles and shares. With follow-up, those who are neither case nor control form the
        groups ``censored`` and ``competing``. With ``classes``, those are the groups. Groups of
        under five are not described. With a validation cohort, ``cohort`` says which is meant.

    Examples
    --------
    >>> import rocnb
    >>> first = rocnb.characteristics(rocnb.cohort("wdbc")).loc[0]
    >>> print(first["column"], first["group"], first["n"], f"{first['median']:.1f}")
    mean_radius cases 212 17.3
    """
    markers = [curve.name for curve in cohort.curves]
    names = dict.fromkeys([*cohort.other_columns, *markers])
    cohorts = {"development": cohort, "validation": cohort.validation}
    both = {which: one for which, one in cohorts.items() if one is not None}
    rows = [row for name in names for row in _rows(both, name)]
    return pd.DataFrame(rows, columns=[*_COLUMNS, "cohort"] if cohort.validation else _COLUMNS)
