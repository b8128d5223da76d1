"""Judge old against new risks: discrimination, calibration, net benefit and reclassification."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rocnb.kernels import risks as kernels
from rocnb.notes import Note
from rocnb.stats.core.intervals import wald, z_for
from rocnb.stats.core.models import covariance_of, fit_logistic, with_intercept
from rocnb.stats.core.results import Estimate, Result
from rocnb.stats.core.sample import Sample
from rocnb.stats.core.transforms import place_knots, spline_terms
from rocnb.stats.risks.reclassification import Categories

Figures = dict[str, np.ndarray]  # each has a row per resample
Summing = Callable[[np.ndarray, np.ndarray], None]  # from weights, fills the kernels' sums
_LEAST_DOUBT = 0.001


def shift_risk(risk: Any, old_prevalence: Any, new_prevalence: Any) -> Any:
    """Move risks to another prevalence by multiplying their odds."""
    factor = new_prevalence * (1 - old_prevalence) / (old_prevalence * (1 - new_prevalence))
    return risk * factor / (risk * factor + 1 - risk)


def net_benefit(tpr: Any, fpr: Any, prevalence: Any, thresholds: np.ndarray) -> np.ndarray:
    """Return true positives per subject, less false positives weighted by the threshold's odds."""
    return tpr * prevalence - fpr * (1 - prevalence) * thresholds / (1 - thresholds)


@dataclass(frozen=True)
class Cutoffs:
    """The risk categories and decision thresholds by which risks are judged."""

    categories: Categories
    thresholds: np.ndarray

    @property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        return self.categories.least_risks, -np.sort(-self.thresholds)

    def empty_sums(self, resamples: int) -> np.ndarray:
        """Return the array that the kernels fill."""
        return np.empty((resamples, 2, 2, kernels.POSITIVE + self.thresholds.size))

    def figures(self, sums: np.ndarray, given: float | None) -> Figures:
        """Turn sums into figures, weighting the groups by a prevalence or else as they come."""
        groups = sums[:, 0, :, kernels.WEIGHT]
        prevalence = groups[:, 0] / groups.sum(axis=1)
        if given is not None:
            prevalence[:] = given
        means = sums / sums[..., kernels.WEIGHT, None]
        places = kernels.POSITIVE + np.argsort(np.argsort(-self.thresholds))
        figures = {}
        for model, name in enumerate(("old", "new")):
            cases, controls = means[:, model, 0], means[:, model, 1]
            pairs = sums[:, model, :, kernels.WEIGHT].prod(axis=1)
            figures[f"auc_{name}"] = sums[:, model, 0, kernels.WINS] / pairs
            figures[f"brier_{name}"] = (
                prevalence * cases[:, kernels.ERROR] + (1 - prevalence) * controls[:, kernels.ERROR]
            )
            figures[f"benefit_{name}"] = net_benefit(
                cases[:, places], controls[:, places], prevalence[:, None], self.thresholds
            )
        figures["nri_events"] = means[:, 0, 0, kernels.MOVES]
        figures["nri_nonevents"] = 0.0 - means[:, 0, 1, kernels.MOVES]
        figures["nri"] = figures["nri_events"] + figures["nri_nonevents"]
        return with_changes(figures)


def with_changes(figures: Figures) -> Figures:
    """Add new minus old for each paired figure."""
    changes = {
        f"{name}_change": figures[f"{name}_new"] - figures[f"{name}_old"]
        for name in ("auc", "brier", "benefit")
    }
    return figures | changes


class FixedRisks:
    """Old and new risks, cases first, that stay the same in every resample."""

    effort = 2  # the work per subject and resample, in values touched

    def __init__(self, risks: np.ndarray, n_cases: int) -> None:
        risks, orders = np.array(risks, float, order="C"), np.argsort(-risks).astype(np.uint32, "C")
        self.ranked = risks, orders, np.take_along_axis(risks, orders, axis=1)
        self.n_cases = n_cases

    def summing(self, cutoffs: Cutoffs) -> Summing:
        """Return a function for one thread to measure resamples with."""
        space, edges = np.empty_like(self.ranked[0]), cutoffs.edges
        return lambda weights, sums: kernels.measure_fixed(
            weights, self.n_cases, self.ranked, edges, space, sums
        )


@dataclass(frozen=True)
class RefittedRisks:
    """Two nested models that are fitted again to every resample, starting from ``coefficients``.

    Their risks are shifted to ``prevalence``, if there is one.
    """

    matrix: np.ndarray
    n_cases: int
    coefficients: tuple[np.ndarray, np.ndarray]
    prevalence: float | None

    @property
    def effort(self) -> int:
        return 5 + len(self.matrix) ** 2 // 20

    def summing(self, cutoffs: Cutoffs) -> Summing:
        """Return a function for one thread to measure resamples with."""
        target = np.nan if self.prevalence is None else float(special.logit(self.prevalence))
        models = self.matrix, self.coefficients, target
        space, edges = kernels.refit_space(self.matrix), cutoffs.edges
        return lambda weights, sums: kernels.measure_refits(
            weights, self.n_cases, models, edges, space, sums
        )


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """Ideal risks have ``slope`` 1 and ``intercept`` 0.

    ``intercept`` holds the slope at 1; ``joint_intercept`` is fitted with it, as in rms::val.prob.
    ``observed_expected`` is the share of cases over the mean risk. ``groups`` has the predicted and
    observed risk in up to ten groups of similar size, and ``curve`` the same from a spline.
    """

    slope: Estimate
    intercept: Estimate
    joint_intercept: float
    observed_expected: Estimate
    groups: pd.DataFrame
    curve: pd.DataFrame
    notes: tuple[Note, ...]

    _heading, _shown = "Calibration", "slope intercept observed_expected"

    @property
    def is_off(self) -> bool:
        """Whether the slope, or observed over expected, clearly differs from 1."""
        return any(own.low > 1 or own.high < 1 for own in (self.slope, self.observed_expected))


def calibrate(sample: Sample, risks: np.ndarray, prevalence: float, level: float) -> Calibration:
    """Calibrate risks meant for ``prevalence``. With a row per repeat, figures are averaged."""
    shift = special.logit(sample.share_of_cases()) - special.logit(prevalence)
    log_odds, notes = special.logit(risks), []
    if (certain := np.isinf(log_odds)).any():
        # A risk of 0 or 1 is at least as extreme as any other, and must count if it is wrong.
        boldest = np.abs(log_odds[~certain]).max(initial=special.logit(1 - _LEAST_DOUBT))
        log_odds = log_odds.clip(-boldest, boldest)
        notes.append(Note("certain_risks", n=certain[0].sum(), distance=special.expit(-boldest)))
    line = pd.DataFrame([_line(sample, model + shift) for model in log_odds]).mean(skipna=False)
    if math.isnan(line["slope"]):
        notes.append(Note("no_slope"))
    return Calibration(
        slope=wald(line["slope"], line["slope_se"], sample.widened(level)),
        intercept=wald(line["intercept"], line["intercept_se"], sample.widened(level)),
        joint_intercept=float(line["joint_intercept"]),
        observed_expected=_observed_expected(sample, risks.mean(axis=0), prevalence, level),
        groups=_risk_groups(sample, risks.mean(axis=0), prevalence, level),
        curve=_smooth_curve(sample, log_odds.mean(axis=0), shift, level),
        notes=tuple(notes),
    )


def _line(sample: Sample, log_odds: np.ndarray) -> dict[str, float]:
    """Regress the outcome, cases first, on the log odds: freely, and with the slope held at 1."""
    names = "slope", "slope_se", "joint_intercept", "intercept", "intercept_se"
    line = dict.fromkeys(names, math.nan)
    weight, n_cases = sample.final_weight, int(sample.is_case.sum())
    if not np.ptp(log_odds[weight > 0]):
        return line
    matrix = with_intercept(log_odds[None])
    if (free := fit_logistic(matrix, n_cases, weight)).converged:
        line["joint_intercept"], line["slope"] = free.coefficients
        line["slope_se"] = math.sqrt(covariance_of(free, matrix, sample)[1, 1])
    if (held := fit_logistic(matrix[:1], n_cases, weight, offset=log_odds)).converged:
        variance = covariance_of(held, matrix[:1], sample, log_odds)[0, 0]
        line["intercept"], line["intercept_se"] = held.coefficients[0], math.sqrt(variance)
    return line


def _weight_at(sample: Sample, prevalence: float) -> np.ndarray:
    """Return the rows' weights in a population that has this share of cases."""
    share = sample.share_of_cases()
    scales = np.where(sample.is_case, prevalence / share, (1 - prevalence) / (1 - share))
    return sample.final_weight * scales


def _observed_expected(
    sample: Sample, risk: np.ndarray, prevalence: float, level: float
) -> Estimate:
    """Return the ratio with a log interval. A prevalence that was stated is taken as known."""
    if is_own := math.isclose(prevalence, sample.share_of_cases()):
        # Those who were censored have a risk too.
        weight = sample.weight if sample.implied_prevalence else sample.final_weight
    else:
        weight = _weight_at(sample, prevalence)
    if not (expected := np.average(risk, weights=weight)) > 0:
        return Estimate(math.inf)
    if is_own:
        on_observed = sample.influence_on_mean(sample.is_case / prevalence, sample.role > 0)
        on_expected = weight / weight.sum() * (risk / expected - 1)
        deviations = sample.deviations(sample.with_censoring_term(on_observed) - on_expected)
        se = float(np.linalg.norm(deviations))
    else:
        cases, controls = (
            sample.influence_on_mean(risk / expected, rows) for rows in sample.groups
        )
        se = float(sample.variance(prevalence * cases + (1 - prevalence) * controls)) ** 0.5
    logarithm = wald(math.log(prevalence / expected), se, sample.widened(level))
    return Estimate(prevalence / expected, np.exp(logarithm.ci))


def _smooth_curve(sample: Sample, log_odds: np.ndarray, shift: float, level: float) -> pd.DataFrame:
    """Regress the outcome on a restricted cubic spline of the log odds; empty if that fails."""
    counted, columns = log_odds[sample.role > 0], ["predicted", "observed", "low", "high"]
    knots = place_knots(counted, 4 if min(sample.group_units) >= 50 else 3)
    if not knots:
        return pd.DataFrame(columns=columns)
    grid = np.linspace(np.quantile(counted, 0.01), np.quantile(counted, 0.99), 50)
    matrix, at = (with_intercept(np.vstack([x, spline_terms(x, knots)])) for x in (log_odds, grid))
    if not (fit := fit_logistic(matrix, int(sample.is_case.sum()), sample.final_weight)).converged:
        return pd.DataFrame(columns=columns)
    se = np.sqrt(np.einsum("tg,tu,ug->g", at, covariance_of(fit, matrix, sample), at))
    fitted, margin = fit.coefficients @ at - shift, z_for(sample.widened(level)) * se
    curves = special.expit([grid, fitted, fitted - margin, fitted + margin])
    return pd.DataFrame(curves.T, columns=columns)


def _risk_groups(sample: Sample, risk: np.ndarray, prevalence: float, level: float) -> pd.DataFrame:
    share, counted = sample.share_of_cases(), sample.role > 0
    n_groups = int(np.clip(counted.sum() // 20, 2, 10))
    group = np.searchsorted(np.quantile(risk[counted], np.arange(1, n_groups) / n_groups), risk)
    weight, rows = _weight_at(sample, prevalence), []
    for number in np.flatnonzero(np.bincount(group[counted])):
        members = counted & (group == number)
        observed = sample.share(sample.is_case, members, level)
        moved = shift_risk(np.array([observed, *observed.ci]), share, prevalence)
        rows.append((members.sum(), np.average(risk[members], weights=weight[members]), *moved))
    return pd.DataFrame(rows, columns=["n", "predicted", "observed", "low", "high"])
