"""The chance of being censored: its weights, and its part in a variance."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from rocnb.columns.design import FollowUp
from rocnb.kernels.arithmetic import look_up
from rocnb.kernels.ranking import descending_order, levels_of, share_above
from rocnb.kernels.runtime import as_rows, read_only
from rocnb.kernels.weights import LANES, add_by_code, add_censoring_term, weigh_for_censoring
from rocnb.stats.core.cox import CoxModel, RiskSets
from rocnb.stats.core.transforms import knot_shares, spline_terms

# The p-values below which censoring counts as dependent: for a trend, and for any curve.
_TREND_LEVEL, _CURVE_LEVEL = 0.05, 0.01
_FEWEST_TESTED, _CENSORED_PER_TERM = 10, 15
_STEPS = 4096  # to which ranks are rounded, so that a table can give their terms
_LEAST_GAIN = 0.1  # in chi-square: such a step leaves a small fraction of a standard error to go
_LARGEST_EXCESS = np.log(20)  # a subject's weight is at most 20 times Kaplan and Meier's


def sum_by(codes: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    """Add up the last axis of ``values`` by code."""
    if size == 1:
        return values.sum(axis=-1, dtype=float, keepdims=True)
    sums = np.zeros((*values.shape[:-1], size))
    add_by_code(read_only(codes.astype(np.intp, copy=False)), as_rows(values), as_rows(sums))
    return sums


@dataclass(frozen=True, eq=False)
class Censoring:
    """Each row's place among the censoring times up to the horizon: see kernels/weights.py."""

    step: np.ndarray
    size: int

    @classmethod
    def of(cls, follow_up: FollowUp) -> "Censoring":
        """Sort the times once, for the estimate and for every draw."""
        early = np.flatnonzero(~follow_up.beyond)
        times, order = descending_order(follow_up.time[early])
        times, rows = times[::-1], early[order[::-1]]
        censored = follow_up.is_censored[rows]
        distinct = np.cumsum(np.diff(times, prepend=times[:1]) != 0)
        has_censoring = np.bincount(distinct, censored) > 0
        before = has_censoring.cumsum() - has_censoring
        last = int(has_censoring.sum())
        step = np.full(follow_up.time.size, 2 * last, np.uint32)
        step[rows] = 2 * before[distinct] + censored
        return cls(step, 2 * last + 2)

    def take(self, rows: Any) -> "Censoring":
        """Return the places of some rows."""
        return Censoring(self.step[rows], self.size)

    def weigh(self, weight: np.ndarray, factor: np.ndarray) -> None:
        """Multiply each row of weights by a factor, over the censoring curve that the row gives."""
        weigh_for_censoring(weight, self.step, factor, np.empty(self.size + LANES))

    def completed(self, weight: np.ndarray, influences: np.ndarray) -> np.ndarray:
        """Return influences with what each row adds by way of the censoring curve."""
        whole = np.array(influences, float, order="C")
        at_step = sum_by(self.step, self.size, weight)
        add_censoring_term(self.step, read_only(weight), at_step, as_rows(whole))
        return whole

    def risk_sets(self, weight: np.ndarray) -> RiskSets:
        """Return the risk sets of being censored by the horizon."""
        return RiskSets.of(self.step.astype(float), self.step % 2 == 1, weight)


@cache
def _curves(n_knots: int) -> np.ndarray:
    """Return the normal score of evenly spaced shares, and beside it the terms of any spline."""
    scores = special.ndtri(np.linspace(0, 1, _STEPS + 1).clip(0.5 / _STEPS, 1 - 0.5 / _STEPS))
    bends = spline_terms(scores, special.ndtri(knot_shares(n_knots))) if n_knots > 2 else ()
    return np.column_stack([scores, *bends])


def _without_effects(sets: RiskSets, levels: np.ndarray, weight: np.ndarray) -> CoxModel:
    """Return the null model of each marker's normal score, with a spline if enough were lost."""
    terms_each = int(sets.n_events / _CENSORED_PER_TERM) // levels.shape[-2]
    curves = _curves(7 if terms_each >= 20 else min(terms_each + 1, 5))
    terms = np.empty((*levels.shape[:-2], levels.shape[-2] * curves.shape[1], sets.order.size))
    look_up(curves, as_rows(share_above(levels, weight)), sets.order, as_rows(terms))
    return CoxModel(sets, terms)


def _is_rejected(null: CoxModel, tested: slice, level: float) -> Any:
    """Apply the score test to some terms. One that repeats others costs no degree of freedom."""
    score, information = null.score[..., tested].T, null.information[..., tested, tested].T
    least, chi2, df = 1e-8 * information.max(axis=(0, 1)).clip(1e-4), 0, 0
    while len(score):  # Gauss's elimination, a term at a time
        pivot = np.where(kept := information[0, 0] > least, information[0, 0], np.inf)
        chi2, df, slopes = chi2 + score[0] ** 2 / pivot, df + kept, information[1:, 0] / pivot
        score = score[1:] - slopes * score[0]
        information = information[1:, 1:] - slopes[:, None] * information[0, 1:]
    return chi2 > special.chdtri(np.arange(np.max(df) + 1).clip(1), level)[df]


def _shows_dependence(null: CoxModel, n_markers: int) -> Any:
    trends = slice(None, None, null.terms.shape[-2] // n_markers)
    return _is_rejected(null, trends, _TREND_LEVEL) | _is_rejected(null, slice(None), _CURVE_LEVEL)


def depends_on(sets: RiskSets, levels: np.ndarray, weight: np.ndarray) -> Any:
    """Tell for each marker, given as from `levels_of`, whether score tests find an effect."""
    tested = sets.n_events >= _FEWEST_TESTED
    return tested and _shows_dependence(_without_effects(sets, levels[:, None], weight), 1)


def dependence_factors(
    sets: RiskSets, markers: np.ndarray, weight: np.ndarray, *, always: bool
) -> np.ndarray | None:
    """Return what turns Kaplan and Meier's weights into those of Cox's model of censoring.

    The model has the ``markers``, a row each. Unless it is ``always`` wanted, None is returned if
    score tests find no effect. A stack of such ``markers`` gives a row of factors for each.
    """
    if not (sets.n_events >= _FEWEST_TESTED or (always and sets.n_events)):
        return None
    null = _without_effects(sets, levels_of(markers), weight)
    if not (always or _shows_dependence(null, markers.shape[-2]).any()):
        return None
    # A prior with the information of one censored subject keeps the fit finite where they are few.
    floor = 1e-8 * max(sets.n_events, 1) * np.eye(null.terms.shape[-2])
    fitted = null.fitted(null.information / sets.n_events + floor, _LEAST_GAIN)
    factors = np.ones((*markers.shape[:-2], weight.size))
    factors[..., sets.order] = np.exp((fitted.expected - null.expected).clip(None, _LARGEST_EXCESS))
    return factors
