"""Describe a marker by group, and compare the groups' locations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rocnb.errors import InputError
from rocnb.notes import Note
from rocnb.stats.core.counts import Group
from rocnb.stats.core.intervals import SMALLEST_P, student_p
from rocnb.stats.core.results import Result
from rocnb.stats.curves.roc_curve import RocCurve

SHAPIRO_LIMIT = 5000  # beyond this, the test's p-value is not reliable


def quartiles(values: np.ndarray, weight: np.ndarray | None = None) -> list[float]:
    """Return the three quartiles, leaving out NaN. Beside an infinity they are observed values.

    Weights act as that many repeats of each value, and should add up to the number of subjects.
    """
    present = ~np.isnan(values)
    values, shares = values[present], np.array([0.25, 0.5, 0.75])
    if not values.size:
        return [np.nan] * 3
    finite = np.isfinite(values).all()
    if weight is None:
        return np.quantile(values, shares, method="linear" if finite else "nearest").tolist()
    order = np.argsort(values)
    reached = weight[present][order].cumsum()

    def at(place: np.ndarray) -> np.ndarray:
        return values[order[np.minimum(np.searchsorted(reached, place + 0.5), order.size - 1)]]

    place = shares * (reached[-1] - 1)
    if not finite:
        return at(np.round(place)).tolist()
    below = np.floor(place)
    return (at(below) + (place - below) * (at(below + 1) - at(below))).tolist()


def _rescaled(*groups: np.ndarray) -> tuple[float, list[np.ndarray]]:
    """Bring values near 1, so that the squares of very large or small ones stay representable."""
    scale = 2.0 ** np.floor(np.log2(max(np.abs(group).max() for group in groups) or 1))
    return scale, [group / scale for group in groups]


def _moments(values: np.ndarray, weight: np.ndarray | None) -> tuple[float, float, int]:
    """Return the mean, the SD and the number of subjects."""
    size, mean = Group(values, weight).size, np.average(values, weights=weight)
    if size == 1 or not np.ptp(values):  # a constant's SD is zero, whatever its mean rounds to
        return mean, np.nan if size == 1 else 0.0, size
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weight) * size / (size - 1)), size


def _describe(group: Group, has_mean: bool) -> dict[str, float]:
    mean = sd = np.nan
    if has_mean and np.isfinite(group.values).all():
        scale, (scaled,) = _rescaled(group.values)
        mean, sd = np.multiply(_moments(scaled, group.weight)[:2], scale)
    q1, median, q3 = quartiles(*group)
    return {"n": group.size, "mean": mean, "sd": sd, "q1": q1, "median": median, "q3": q3}


def _welch_p(cases: Group, controls: Group) -> float:
    from scipy.stats import ttest_ind_from_stats

    (mean1, sd1, n1), (mean0, sd0, n0) = _moments(*cases), _moments(*controls)
    if not (sd1 or sd0):
        return np.nan
    test = ttest_ind_from_stats(mean1, sd1, n1, mean0, sd0, n0, equal_var=False)
    return max(float(test.pvalue), SMALLEST_P)


def _design_t_p(curve: RocCurve, cases: Group, controls: Group) -> float:
    """Test the difference of the weighted means, with the design's variance."""
    sample, values = curve.sample, np.zeros(curve.sample.size)
    values[sample.groups[0]], values[sample.groups[1]] = cases.values, controls.values
    difference = _moments(*cases)[0] - _moments(*controls)[0]
    influence = np.subtract(*(sample.influence_on_mean(values, rows) for rows in sample.groups))
    se = np.sqrt(sample.variance(influence))
    return student_p(difference / se, curve.counts.df) if se > 0 else np.nan


def _shapiro_p(group: Group) -> float:
    from scipy.stats import shapiro

    values, weight = group
    if not (3 <= group.size <= SHAPIRO_LIMIT and np.ptp(values)):
        return np.nan
    if weight is not None:
        values = np.repeat(values, np.round(weight).astype(int))
    return float(shapiro((values - values.min()) / np.ptp(values)).pvalue)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GroupComparison(Result):
    """A marker in cases against controls, made by `compare_groups`.

    Attributes
    ----------
    descriptives : pandas.DataFrame
        For ``cases`` and ``controls``: n, mean, sd, q1, median and q3.
    t_test, mann_whitney, shapiro_cases, shapiro_controls : float
        Two-sided p-values; NaN where none exists. Under a design, the first two follow it.
    log : bool
        Whether the t-test and Shapiro-Wilk used logarithms.
    """

    name: str
    descriptives: pd.DataFrame
    t_test: float
    mann_whitney: float
    shapiro_cases: float
    shapiro_controls: float
    log: bool
    notes: tuple[Note, ...]

    _heading = (
        "{self.name}: t-test's p = {self.t_test:.3g}, rank test's p = {self.mann_whitney:.3g}"
    )
    _shown, _recorded = "descriptives", "t_test shapiro_cases shapiro_controls mann_whitney log"


def compare_groups(curve: RocCurve, *, log: bool = False) -> GroupComparison:
    """Describe a marker in cases and controls, and test their difference and their normality.

    Parameters
    ----------
    curve : RocCurve
    log : bool
        Use logarithms in Welch's t-test and Shapiro-Wilk, if all values are positive.

    Returns
    -------
    GroupComparison

    Examples
    --------
    >>> import rocnb
    >>> groups = rocnb.compare_groups(rocnb.roc([0, 0, 0, 1, 1, 1], [1, 2, 3, 4, 5, 6]))
    >>> groups.descriptives.loc["cases", "mean"].item(), round(groups.t_test, 3)
    (5.0, 0.021)
    """
    if not isinstance(curve, RocCurve):
        raise InputError("compare_groups takes a curve: make it with rocnb.roc(outcome, marker).")
    notes = []
    if curve.is_adjusted:
        curve = curve.pooled
        notes.append(Note("unadjusted-groups"))
    groups = curve.counts.groups(curve.marker.numbers())
    # Integers that differ only beyond a double's digits would get an SD of zero.
    has_mean = curve.marker.censored or not curve.marker.notes
    descriptives = [_describe(group, has_mean) for group in groups]
    values = [group.values for group in groups]
    logged = bool(log) and all((group > 0).all() for group in values)
    t_test = shapiro_cases = shapiro_controls = np.nan
    if min(curve.counts.group_units) > 1 and all(np.isfinite(group).all() for group in values):
        _, values = _rescaled(*(np.log(group) if logged else group for group in values))
        cases, controls = map(Group, values, (group.weight for group in groups))
        if curve.counts.design_based:
            t_test = _design_t_p(curve, cases, controls)
        else:
            t_test = _welch_p(cases, controls)
            if not curve.is_yes_no:
                shapiro_cases, shapiro_controls = _shapiro_p(cases), _shapiro_p(controls)
    if curve.counts.design_based:
        notes.append(Note("design_based-groups"))
    elif max(curve.n_cases, curve.n_controls) > SHAPIRO_LIMIT:
        notes.append(Note("no_shapiro", limit=SHAPIRO_LIMIT))
    return GroupComparison(
        name=curve.name,
        descriptives=pd.DataFrame(descriptives, ["cases", "controls"]),
        t_test=t_test,
        mann_whitney=curve.p_value if curve.counts.design_based else curve.counts.mann_whitney_p,
        shapiro_cases=shapiro_cases,
        shapiro_controls=shapiro_controls,
        log=logged,
        notes=tuple(notes),
    )
