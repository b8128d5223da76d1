"""The AUCs of markers with gaps, after multiple imputation by chained equations.

Each group is filled from its own regressions on normal scores, so the outcome informs every value.
A column with many ties is taken as a normal variable cut into steps, which suits grades and yes/no.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rocnb.columns.marker import Marker
from rocnb.columns.outcome import Outcome
from rocnb.stats.core.counts import count_outcome
from rocnb.stats.core.intervals import auc_limits
from rocnb.stats.core.models import ClassSample, one_row_per_subject
from rocnb.stats.core.results import Estimate, Result, Seed, generator, with_limits
from rocnb.stats.core.sample import Sample
from rocnb.stats.core.transforms import normal_scores
from rocnb.stats.stages.multiclass import build_multiclass

IMPUTATIONS = 20
_FIRST_SWEEPS, _SWEEPS_BETWEEN = 10, 3
_MANY_TIES = 0.1  # the share of a column at one value
_RIDGE = 0.5  # keeps a regression on few subjects finite
MANY_GAPS = 0.05  # the share of a group without a result above which a marker is imputed
_FEWEST_OBSERVED = 5  # in each group, to impute from


class _Group:
    """The scores of one group's rows: a row of ones, and then a row for each column."""

    def __init__(self, scores: np.ndarray, limits: np.ndarray, design_effect: float) -> None:
        self.scores = np.vstack([np.ones(scores.shape[1]), scores])
        self.limits, self.design_effect = limits, design_effect
        self.gaps = [np.flatnonzero(np.isnan(limit[0])) for limit in limits]

    def redraw(self, column: int, tied: bool, rng: np.random.Generator) -> None:
        """Draw a column's regression on the others from its posterior, and then its gaps."""
        scores, gaps, target = self.scores, self.gaps[column], column + 1
        others, lacking = np.arange(len(scores)) != target, scores[:, gaps]
        products = scores @ scores.T - lacking @ lacking.T
        precision = products[others][:, others] + np.diag(np.r_[1e-6, [_RIDGE] * (len(scores) - 2)])
        fitted = np.linalg.solve(precision, products[others, target])
        left = max(products[target, target] - fitted @ products[others, target], 1e-6)
        df = max(scores.shape[1] - gaps.size - fitted.size, 2)
        spread = math.sqrt(left / rng.chisquare(df))
        noise = np.linalg.solve(np.linalg.cholesky(precision).T, rng.normal(size=fitted.size))
        slopes = np.insert(fitted + spread * noise * self.design_effect**0.5, target, 0)
        if tied:  # an observed value says no more than which step its score is in
            means = slopes @ scores
            low, high = special.ndtr((self.limits[column] - means) / spread)
            shares = np.nan_to_num(low + (high - low) * rng.random(means.size), nan=0.5)
            drawn = means + spread * special.ndtri(shares.clip(1e-9, 1 - 1e-9))
            scores[target] = np.clip(drawn, *self.limits[column])
        scores[target, gaps] = slopes[others] @ lacking[others] + spread * rng.normal(
            size=gaps.size
        )


def _rank_limits(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Return the share of the observed values below each value, and that at or below it."""
    ranks = np.array([ordered.searchsorted(values), ordered.searchsorted(values, "right")])
    return np.where(np.isnan(values), np.nan, ranks / ordered.size)


def completed(
    columns: np.ndarray, sample: Sample, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Give IMPUTATIONS copies of some columns, a row each, with observed values in their gaps."""
    follow_up = sample.design.follow_up
    # The columns of the design help to predict a row's values too.
    known = [sample.weight] if sample.is_weighted else []
    known += [follow_up.time, follow_up.event] if follow_up else []
    values = np.vstack([columns, *known]).astype(float)
    observed = [np.sort(column[~np.isnan(column)]) for column in values]
    shares = np.array(list(map(_rank_limits, values, observed)))
    scores = normal_scores(values)
    is_tied = np.nanmax(shares[:, 1] - shares[:, 0], axis=1) > _MANY_TIES
    members = [np.flatnonzero(sample.role == role) for role in np.unique(sample.role)]
    limits = special.ndtri(shares.clip(1e-9, 1 - 1e-9))
    # The rows of a cluster may be nearly identical, and then inform a regression less.
    design_effect = sample.size / sample.n_clusters
    groups = [_Group(scores[:, rows], limits[..., rows], design_effect) for rows in members]
    gaps = np.isnan(columns)
    incomplete = np.flatnonzero(gaps.any(axis=1))
    for sweeps in [_FIRST_SWEEPS, *[_SWEEPS_BETWEEN] * (IMPUTATIONS - 1)]:
        for group, rows in zip(groups, members, strict=True):
            for column in np.tile(incomplete, sweeps):
                group.redraw(column, is_tied[column], rng)
            scores[:, rows] = group.scores[1:]
        filled = columns.copy()
        for column in incomplete:
            ordered = observed[column]
            places = special.ndtr(scores[column, gaps[column]]) * ordered.size
            filled[column, gaps[column]] = ordered[places.astype(int).clip(0, ordered.size - 1)]
        yield filled


def pooled_auc(
    aucs: np.ndarray, variances: np.ndarray, sizes: Sequence[float], df: float
) -> Estimate:
    """Pool the imputations' AUCs by Rubin's rules, given the complete groups' effective sizes."""
    auc, within = float(np.mean(aucs)), float(np.mean(variances))
    between = (1 + 1 / len(aucs)) * float(np.var(aucs, ddof=1))
    lost = between / (within + between) if between else 0.0
    df = 1 / max(lost**2 / (len(aucs) - 1) + 1 / df, 1e-9)
    se, (n1, n0) = math.sqrt(within + between), np.multiply(sizes, max(1 - lost, 0.01))
    return Estimate(auc, auc_limits(auc, se, n1, n0, 0.95, "envelope", df), se)


@dataclass(frozen=True, repr=False, eq=False)
class Imputed(Result):
    """The ``aucs`` of the markers that over 5% of a group lacks, made by `Cohort.imputed`."""

    aucs: dict[str, Estimate]
    n_imputations: int = IMPUTATIONS

    _heading = "AUCs after {self.n_imputations} imputations"

    def to_frame(self) -> pd.DataFrame:
        """Return each marker's ``auc``, with ``auc_low`` and ``auc_high``."""
        rows = [with_limits("auc", auc) for auc in self.aucs.values()]
        names = pd.Index(list(self.aucs), name="marker")
        return pd.DataFrame(rows, names, ["auc", "auc_low", "auc_high"])

    def record(self) -> dict[str, Any]:
        """Return what each marker gains in results.json."""
        return {
            name: {"imputed_auc": float(auc), "imputed_auc_ci": auc.ci}
            for name, auc in self.aucs.items()
        }


def _area(outcome: Outcome, marker: Marker, direction: str) -> tuple[float, ...]:
    """Return a complete marker's AUC, variance and degrees of freedom, and the groups' sizes."""
    if outcome.classes:
        stages = build_multiclass(outcome, [marker], direction)
        half = sum(map(stages.sample.even_size, stages.sample.groups)) / 2
        return stages.auc, stages.auc.se**2, stages.sample.df, half, half
    counts = count_outcome(outcome, marker, direction)
    return counts.auc, counts.variance, counts.df, *counts.effective_sizes


def impute_aucs(
    outcome: Outcome, markers: Sequence[tuple[Marker, str]], others: np.ndarray, rng: Seed
) -> Imputed:
    """Fill the gaps of (marker, direction) pairs from each other, ``others`` and the outcome."""
    if not markers:
        return Imputed({})
    columns = np.vstack([[marker.values for marker, _ in markers], others])
    sample = (ClassSample if outcome.classes else Sample).of(outcome)
    present = ~np.isnan(columns[:, outcome.has_outcome])
    observed = np.array([[sample.tally(has & rows) for rows in sample.groups] for has in present])
    usable = observed.min(axis=1) >= _FEWEST_OBSERVED
    lacking = (observed < (1 - MANY_GAPS) * np.array(sample.group_sizes)).any(1)
    if not (wanted := np.flatnonzero((usable & lacking)[: len(markers)]).tolist()):
        return Imputed({})
    rows, outcome = one_row_per_subject(outcome, len(columns))
    sample, areas = type(sample).of(outcome), []
    for filled in completed(columns[usable][:, rows], sample, generator(rng)):
        for place, values in zip(wanted, filled[usable.cumsum()[wanted] - 1], strict=True):
            marker, direction = markers[place]
            areas.append(_area(outcome, replace(marker, values=values, measured=None), direction))
    aucs = {}
    by_marker = np.reshape(areas, (IMPUTATIONS, -1, 5)).swapaxes(0, 1)
    for place, figures in zip(wanted, by_marker, strict=True):
        df, *sizes = figures[:, 2:].mean(axis=0)
        aucs[markers[place][0].name] = pooled_auc(figures[:, 0], figures[:, 1], sizes, df)
    return Imputed(aucs)
