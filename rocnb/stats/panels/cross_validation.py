"""Cross-validate a rule whose score and threshold were both chosen from the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rocnb.errors import InputError
from rocnb.stats.core.adjustment import MovingThreshold, adjustment_of, linear_terms, strata_of
from rocnb.stats.core.bootstrap import Optimism
from rocnb.stats.core.censoring import sum_by
from rocnb.stats.core.counts import Counts, count, count_sample
from rocnb.stats.core.intervals import auc_limits, closed_form
from rocnb.stats.core.resampler import area, weighted_auc
from rocnb.stats.core.results import Estimate, Precision
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.accuracy import SHARES, Accuracy
from rocnb.stats.cutpoints.choice import Cutpoint, chosen_threshold
from rocnb.stats.cutpoints.criteria import Criterion
from rocnb.stats.rules.rule import USUAL_DIGITS, rounded_down


def _strata(sample: Sample) -> np.ndarray | None:
    """Return each row's stratum of covariates, or None if the adjustment is linear."""
    design = sample.design
    return strata_of(design.covariates)[0] if design.adjust_method == "stratified" else None


class AdjustedScores:
    """A marker or a score with gaps, which any of a sample's rows can adjust."""

    def __init__(self, scores: np.ndarray, sample: Sample, name: str) -> None:
        self._sample, self._scored = sample, ~np.isnan(scores)
        measured = sample if self._scored.all() else sample.take(self._scored)
        adjustment = adjustment_of(scores[self._scored], measured, name)
        assert adjustment is not None
        self._adjustment, self._strata = adjustment, _strata(measured)

    def _weight_of(self, rows: np.ndarray) -> np.ndarray:
        weight = np.zeros(self._sample.size)
        weight[rows] = self._sample.final_weight[rows]
        return weight[self._scored]

    def fitted_to(self, train: np.ndarray) -> np.ndarray:
        """Return every row's score, adjusted by the controls among the training rows."""
        adjusted = np.full(self._sample.size, np.nan)
        adjusted[self._scored] = self._adjustment.drawn_scores(self._weight_of(train), higher=True)
        return adjusted

    def auc(self, rows: np.ndarray) -> float:
        """Return the AUC of some rows, adjusted by their own controls.

        Held-out rows must not borrow the training rows' fit here. Its error leaves some of the
        covariates' effect in every row, and what was chosen in training has profited from that.
        """
        weight, is_case = self._weight_of(rows), self._adjustment.sample.is_case
        cases, controls = weight * is_case, weight * ~is_case
        if self._strata is not None:  # a case with no control like it cannot be judged
            cases *= np.bincount(self._strata, controls)[self._strata] > 0
        if not (cases.any() and controls.any()):
            return np.nan
        places, used = self._adjustment.scores(weight), weight > 0
        if self._strata is not None:
            return float(cases @ places / cases.sum())
        return weighted_auc(places[used], is_case[used], weight[used])


class PanelAdjustment:
    """The covariates of a sample's rows, which each training fold fits to its own controls.

    A panel's weights are fitted to what the covariates leave unexplained of each marker. Its score
    is then adjusted like any marker, so the equation holds markers alone and the threshold moves.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample, self._strata = sample, _strata(sample)
        if self._strata is None:
            self._covariates = linear_terms(sample.design.covariates)[1]

    def residuals(self, terms: np.ndarray, train: np.ndarray) -> np.ndarray:
        """Return the training rows' terms, less what is usual in controls like them."""
        weight = self.sample.final_weight[train] * self.sample.is_control[train]
        share = weight / weight.sum()
        terms = terms - (terms @ share)[:, None]
        if self._strata is not None:
            strata = self._strata[train]
            totals = np.bincount(strata, share)
            means = sum_by(strata, totals.size, terms * share) / np.where(totals, totals, 1)
            return terms - means[:, strata]
        covariates = self._covariates[:, train]
        covariates -= (covariates @ share)[:, None]
        spread, root = np.sqrt(covariates**2 @ share), np.sqrt(share)
        covariates /= np.where(spread, spread, 1)[:, None]
        slopes = (terms * root) @ np.linalg.pinv(covariates * root, rcond=1e-8)
        return terms - slopes @ covariates

    def printable(self, threshold: MovingThreshold, scores: np.ndarray) -> MovingThreshold:
        """Shorten the strata's thresholds as far as leaves every row's result the same."""
        covariates = self.sample.design.covariates
        positive = scores >= threshold.of(covariates)
        for digits in range(USUAL_DIGITS, 14):
            strata = [[labels, rounded_down(cut, digits)] for labels, cut in threshold.strata]
            short = replace(threshold, strata=strata)
            if np.array_equal(scores >= short.of(covariates), positive):
                return short
        return threshold


class Trial(NamedTuple):
    """One fold's rule: its rates in the training rows, and its results in the test rows."""

    training_sensitivity: float = math.nan
    training_specificity: float = math.nan
    auc: float = math.nan
    tp: float = 0
    cases: float = 0
    tn: float = 0
    controls: float = 0


def count_rows(scores: np.ndarray, sample: Sample, rows: np.ndarray) -> Counts | None:
    """Rank those of some rows that have a score, unless that leaves a group empty."""
    rows = rows[~np.isnan(scores[rows])]
    if not all(group[rows].any() for group in sample.groups):
        return None
    if sample.is_independent:
        return count(scores[rows], sample.is_case[rows])
    return count_sample(scores[rows], sample.take(rows))


def auc_among(sample: Sample, scores: np.ndarray, rows: np.ndarray) -> float:
    """Return the AUC of some rows under their design, or NaN if they have none."""
    try:
        counts = count_rows(scores, sample, rows)
    except InputError:  # they are too few to adjust
        return np.nan
    return np.nan if counts is None else counts.auc


def try_out(
    sample: Sample,
    criteria: Sequence[Criterion],
    scores: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
) -> list[Trial]:
    """Choose each criterion's threshold on the training rows, and apply it to the test rows.

    Any adjustment is fitted to the training rows too.
    """
    if sample.design.covariates:
        adjusted = AdjustedScores(scores, sample, "score")
        unadjusted = Sample(sample.is_case, replace(sample.design, covariates=()))
        trials = try_out(unadjusted, criteria, adjusted.fitted_to(train), train, test)
        auc = adjusted.auc(test)
        return [trial._replace(auc=auc) for trial in trials]
    sample = sample.given(scores)
    if (counts := count_rows(scores, sample, train)) is None:
        return [Trial() for _ in criteria]
    test = test[~np.isnan(scores[test])]
    of_cases = sample.final_weight[test] * sample.is_case[test]
    of_controls = sample.final_weight[test] - of_cases
    auc, trials = area(scores[test], sample, test), []
    for criterion in criteria:
        vertex, threshold = chosen_threshold(counts, criterion)
        positive = scores[test] >= threshold
        cases = of_cases[positive].sum(), of_cases.sum()
        controls = of_controls[~positive].sum(), of_controls.sum()
        trials.append(Trial(*counts.rates(vertex), auc, *cases, *controls))
    return trials


@dataclass(frozen=True)
class CrossValidated:
    """A procedure's AUC averaged within folds, and its rates in training and in held-out rows."""

    auc: float
    sensitivity: float
    specificity: float
    training: tuple[float, float]

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "CrossValidated":
        """Pool the folds."""
        each = Trial(*np.array(trials, float).T)
        if np.isnan(each.auc).all():
            return cls(math.nan, math.nan, math.nan, (math.nan, math.nan))
        return cls(
            auc=float(np.nanmean(each.auc)),
            sensitivity=float(np.sum(each.tp) / np.sum(each.cases)),
            specificity=float(np.sum(each.tn) / np.sum(each.controls)),
            training=(
                float(np.nanmean(each.training_sensitivity)),
                float(np.nanmean(each.training_specificity)),
            ),
        )

    def correct(self, cut: Cutpoint) -> Cutpoint:
        """Give the rule that all rows chose its own rates, less their share of the optimism."""
        held_out = self.sensitivity, self.specificity
        rates = Optimism.of_folds(self.training, held_out).corrected(*cut.rates)
        inflation = variance_inflation(sum(cut.rates) - 1, sum(rates) - 1)
        corrected = cut.with_rates(*rates)
        precision = partial(_inflated, corrected, inflation)
        return replace(cut, corrected=replace(corrected, precision=precision))

    def auc_interval(
        self, apparent: float, held_out: Counts | None, level: float, method: str
    ) -> Estimate:
        """Return the AUC with limits, whose width comes from the held-out scores of all rows."""
        if held_out is None:
            return Estimate(self.auc)
        sizes, df = held_out.effective_sizes, held_out.df if held_out.design_based else None
        inflation = variance_inflation(apparent - 0.5, self.auc - 0.5)
        se, (n1, n0) = math.sqrt(held_out.variance * inflation), np.divide(sizes, inflation)
        limits = auc_limits(self.auc, se, n1, n0, level, closed_form(method), df)
        return Estimate(self.auc, limits, se)


def variance_inflation(apparent: float, validated: float) -> float:
    """Return how many times more a validated figure varies than that of a fixed rule would.

    Both arguments are gains over chance. Every row helps to train the rules that judge the other
    rows. That about doubles the variance where the whole apparent gain is overfitting, and does
    nothing where none is; the square root between those ends was chosen by simulation.
    """
    overfitting = 1 - validated / apparent if apparent > 0 else 1
    return 1 + math.sqrt(min(max(overfitting, 0), 1))


def _inflated(table: Accuracy, inflation: float, share: str) -> Precision:
    """Return the precision of a table's share, with its variance multiplied."""
    if table.precision is None:
        size = sum(getattr(table.cells, cell) for side in SHARES[share] for cell in side)
        return Precision(math.nan, size / inflation)
    se, size = table.precision(share)
    return Precision(se * math.sqrt(inflation), size / inflation)
