"""Reader studies, by Obuchowski and Rockette's method with Hillis's degrees of freedom."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rocnb.columns.arguments import outcome_and_columns
from rocnb.columns.marker import Marker, as_codes, as_marker
from rocnb.columns.outcome import Outcome, as_groups, encode_labels
from rocnb.errors import InputError, check_shape, refusal, spelled
from rocnb.names import find_name, label_text
from rocnb.stats.comparisons.api import compare
from rocnb.stats.core.counts import check_direction, count
from rocnb.stats.core.intervals import holm, student_p, sum_of_squares
from rocnb.stats.core.results import Result, keyed_frame
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.roc_curve import RocCurve, build_curve

ALGORITHM = "Standalone algorithm"  # the modality that a standalone reader has to itself
_DIFFERENCES = ["first", "second", "difference", "se", "df", "low", "high", "p_value"]
Ratings = dict[str, list[Marker]]  # by modality, each reader's rating of every case


@dataclass(frozen=True, repr=False, eq=False)
class ReaderFigures(Result):
    """A measure ``by_reader``, its ``means`` and ``differences``, and the overall ``p_value``."""

    by_reader: pd.DataFrame
    means: pd.DataFrame
    differences: pd.DataFrame
    p_value: float

    _heading, _shown, _recorded = "Readers", "means", "by_reader means differences p_value"


@dataclass(frozen=True, repr=False, eq=False)
class ReaderStudy(Result):
    """Each modality's ``curves`` by reader, and the figures. Rates are None without a ``rule``."""

    curves: dict[str, list[RocCurve]]
    direction: str
    n_missing: int  # ratings, of all that every reader could have given
    rule: str | None
    auc: ReaderFigures
    sensitivity: ReaderFigures | None = None
    specificity: ReaderFigures | None = None
    non_inferiority: pd.DataFrame | None = None

    _heading, _shown = "The readers' mean AUC", "auc.means"
    _recorded = "direction n_missing rule auc sensitivity specificity non_inferiority"


def arrange(outcome: Outcome, rating: Marker, keys: list, standalone: Any) -> tuple[Any, Ratings]:
    """Return a mask of each case's first row, and the ratings. No reader's name is kept."""
    reader, case, *modality = keys
    who, names = encode_labels(reader.values, rating.values.size)
    modes, labels = as_groups(modality[0]) if modality else (np.zeros_like(who), ["Readers"])
    if standalone is not None:
        modes[who == names.index(find_name(label_text(standalone), names, "reader"))] = len(labels)
    rows, codes = np.flatnonzero(~np.isnan(rating.values)), as_codes(case)
    who, modes, values = who[rows], modes[rows], rating.values[rows]
    cases = pd.factorize(codes[rows])[0]
    first = rows[~pd.Index(cases).duplicated()]

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            raise InputError(f"The rating at {case.locate(int(rows[wrong][0]))} {problem}.")

    refuse((who < 0) | (codes[rows] < 0) | (modes < 0), "lacks its reader, case or modality")
    truth = np.where(outcome.has_outcome, outcome.is_case, -1)
    refuse(truth[rows] != truth[first][cases], f"disagrees with its case's other {outcome.name!r}")
    check_shape(first.size, len(labels) * len(names), "The grid of cases by readers")
    grid = np.full((len(labels) + 1, len(names), first.size), np.nan)
    grid.flat[cells := np.ravel_multi_index((modes, who, cases), grid.shape)] = values
    copied = (modes == len(labels)) & (grid.flat[cells] == values)  # as into each modality
    fix = f"Tell them apart with {spelled('modality')}, or choose one with {spelled('where')}"
    refuse((np.bincount(cells)[cells] > 1) & ~copied, f"repeats a reader and a case. {fix}")
    grid, first = grid[..., truth[first] >= 0], first[truth[first] >= 0]
    n0, n1 = ((~np.isnan(grid[..., truth[first] == group])).sum(axis=2) for group in (0, 1))
    if not (used := n0 + n1 > 0)[:-1].any():
        raise InputError(f"No rating with an outcome is left for the readers in {reader.name!r}.")
    # Readers follow the numbers in their names, and otherwise come as they do in the table.
    order = sorted(range(len(names)), key=lambda one: int(re.sub(r"\D", "", names[one]) or 0))
    ratings, labels, rating = {}, [*labels, ALGORITHM], replace(rating, measured=None)
    for mode in filter(lambda mode: used[mode].any(), range(-1, len(labels) - 1)):
        panel = [one for one in order if (used[-1] if mode < 0 else used[:-1].any(axis=0))[one]]
        if short := [names[one] for one in panel if min(n0[mode, one], n1[mode, one]) < 2]:
            raise refusal("reader_with_too_few", reader=short[0], modality=labels[mode])
        ratings[labels[mode]] = [replace(rating, values=grid[mode, one]) for one in panel]
    return np.bincount(first, minlength=truth.size) > 0, ratings


def _reading(curve: RocCurve, measure: str, threshold: Any, sample: Sample) -> np.ndarray:
    """Return a reader's figure, and then each case's influence on it: none, if it is unrated."""
    rated, influence = ~np.isnan(curve.marker.values), np.zeros(sample.size)
    if measure == "auc":
        figure, influence[rated] = curve.auc, curve.counts.influence
    else:
        right = curve.results_at(curve.at(threshold).vertex) == sample.is_case
        among = rated & (sample.is_case == (measure == "sensitivity"))
        figure, influence = right[among].mean(), sample.influence_on_mean(right, among)
    return np.append(figure, influence)


def _mean(readings: np.ndarray, pooled: list[np.ndarray], n_contrasts: int, floor: int) -> dict:
    """Average a row for each reader. Their spread and covariance are the means over ``pooled``."""
    size, value, stack = len(readings), readings[:, 0].mean(), np.array(pooled)
    figures, deviations = stack[..., 0], stack[..., 1:]
    spread, variance = 0.0, sum_of_squares(deviations.sum(axis=1)).mean()
    if size > 1:
        spread = sum_of_squares(figures.T - figures.mean(axis=1)).sum() / figures.size / (size - 1)
        shared = (variance / size - sum_of_squares(deviations).mean()) / (size - 1)
        variance = spread + max(shared, 0)
    df = n_contrasts * (size - 1) * (variance / spread) ** 2 if spread else np.inf
    half = special.stdtrit(df, 0.975) * variance**0.5 or np.nan  # no variance, no interval
    low, high = np.clip([value - half, value + half], floor, 1)
    return {"estimate": value, "se": variance**0.5, "df": df, "low": low, "high": high}


def _figures(curves: dict[str, list[RocCurve]], measure: str, threshold: Any) -> ReaderFigures:
    """Average one measure over the readers. A lone reader has the ordinary intervals and tests."""
    sample = Sample.of(next(iter(curves.values()))[0].outcome)
    readings, means, lone, rows = {}, {}, {}, []
    for label, own in curves.items():
        found = np.array([_reading(curve, measure, threshold, sample) for curve in own])
        readings[label] = np.hstack([found[:, :1], sample.deviations(found[:, 1:])])
        means[label] = _mean(readings[label], [readings[label]], 1, 0)
        if len(own) == 1:
            lone[label] = own[0] if measure == "auc" else own[0].at(threshold)
            limits = own[0].auc_ci() if measure == "auc" else getattr(lone[label], measure).ci
            means[label] |= limits._asdict()
    human = {label: own[:, 0] for label, own in readings.items() if label != ALGORITHM}
    pooled = [readings[a] - readings[b] for a, b in combinations(human, 2)]
    for a, b in combinations(curves, 2):  # any algorithm's pairs come before the pooled ones
        gap, apart = readings[a] - readings[b], a == ALGORITHM or b in lone
        row = _mean(gap, [gap], 1, -1) if apart else _mean(gap, pooled, len(human) - 1, -1)
        t = row["estimate"] / row["se"] if row["se"] else np.nan if row["estimate"] else 0
        row["p_value"] = student_p(t, row["df"])
        if b in lone:
            test = getattr(paired := compare(lone[a], lone[b]), measure, paired)
            row |= {name: getattr(test, name, row[name]) for name in ("se", "df", "p_value")}
            row |= {"estimate": test.difference, **test.ci._asdict()}
        rows.append([a, b, *row.values()])
    adjusted = holm(p_values := np.array([row[-1] for row in rows], float))
    rows = [[*row, p_holm] for row, p_holm in zip(rows, adjusted, strict=True)]
    table = pd.DataFrame(rows, columns=[*_DIFFERENCES, "p_holm"])
    overall = holm(p_values[-len(pooled) :]).min() if pooled else np.nan
    if len(pooled) > 1 and len(gap) > 1:  # the F test, whose degrees of freedom must be finite
        ratio = (table["difference"] / table["se"]).tail(len(pooled)).pow(2).mean()
        overall = special.fdtrc(len(human) - 1, min(row["df"], 1e12), ratio)
    by_reader = pd.DataFrame(human, pd.RangeIndex(1, len(own) + 1, name="reader"))
    return ReaderFigures(by_reader, keyed_frame(means, "modality"), table, overall)


def analyse(outcome: Outcome, ratings: Ratings, direction: str, threshold: Any) -> ReaderStudy:
    """Analyse ratings in one direction for all readers. Yes/no calls need no threshold."""
    values = np.array([marker.values for own in ratings.values() for marker in own])
    if direction == "auto":
        mean = np.mean([count(row, outcome.is_case).auc for row in values])
        direction = "higher" if mean >= 0.5 else "lower"
    curves = {x: [build_curve(outcome, one, direction) for one in ratings[x]] for x in ratings}
    last = curves[list(curves)[-1]][0]
    if threshold is None and (calls := np.unique(values[~np.isnan(values)])).size == 2:
        threshold = last.marker.observed(calls[int(direction == "higher")])
    rule = None if threshold is None else last.at(threshold).rule
    measures = ["auc", "sensitivity", "specificity"] if rule else ["auc"]
    figures: Any = [_figures(curves, measure, threshold) for measure in measures]
    return ReaderStudy(curves, direction, int(np.isnan(values).sum()), rule, *figures)


def readers(
    outcome: Any,
    rating: Any,
    *,
    reader: Any,
    case: Any,
    modality: Any = None,
    standalone: Any = None,
    data: Any = None,
    threshold: Any = None,
    positive: Any = None,
    direction: str = "higher",
) -> ReaderStudy:
    """Analyse a reader study, with both the readers and the cases taken as random samples.

    Parameters
    ----------
    outcome, rating, reader, case, modality : array-like, or a column's name in ``data``
        A row for each reading. Readers may rate different cases, but each uses every modality.
    standalone : optional
        The reader that is an algorithm. It is set against the mean of the others, in each modality.
    threshold, positive, direction : optional
        As for `rocnb.roc` and `RocCurve.at`. They serve all readers.

    Examples
    --------
    >>> ratings = [1, 2, 3, 4, 1, 3, 2, 4]
    >>> study = readers([0, 0, 1, 1] * 2, ratings, reader=[*"AAAABBBB"], case=[*"wxyz"] * 2)
    >>> study.auc.means["estimate"].item()
    0.875
    """
    check_direction(direction)
    sources = [(rating, "rating"), (reader, "reader"), (case, "case")]
    sources += [] if modality is None else [(modality, "modality")]
    groups, columns, _ = outcome_and_columns(outcome, sources, {"data": data, "positive": positive})
    first, ratings = arrange(groups, as_marker(columns[0]), columns[1:], standalone)
    return analyse(groups.subset(first), ratings, direction or "higher", threshold)
