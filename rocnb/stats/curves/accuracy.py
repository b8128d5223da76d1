"""The accuracy of a 2x2 table: a printed one, or one from a curve's rows under any design."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rocnb.columns.marker import Marker
from rocnb.errors import InputError, check_count, require_choice, require_fraction
from rocnb.notes import Note
from rocnb.stats.core.counts import Counts
from rocnb.stats.core.intervals import odds_ratio, proportion, risk_ratio
from rocnb.stats.core.results import Estimate, Precision, Result, attributes, flattened, with_limits
from rocnb.stats.core.sample import Sample

if TYPE_CHECKING:
    from rocnb.stats.curves.roc_curve import RocCurve

Prevalence = float | str | None


def check_prevalence(prevalence: Prevalence) -> Prevalence:
    """Return None, "sample", or a fraction."""
    if prevalence is None or prevalence == "sample":
        return prevalence
    try:
        return require_fraction("prevalence", prevalence)
    except InputError as error:
        raise InputError(f"{error} For a cohort, give the word sample.") from None


_OPTIONAL = (
    *("validated_auc", "pooled_auc", "rule", "sensitivity", "specificity", "ppv", "npv"),
    *("lr_positive", "lr_negative", "apparent_sensitivity", "apparent_specificity"),
)


class Cells(NamedTuple):
    """The four cells of a 2x2 table, which need not be whole."""

    tp: float
    fp: float
    fn: float
    tn: float

    @classmethod
    def of_rates(cls, se: float, sp: float, n_cases: float, n_controls: float) -> "Cells":
        return cls(se * n_cases, (1 - sp) * n_controls, (1 - se) * n_cases, sp * n_controls)

    @property
    def cases(self) -> float:
        return self.tp + self.fn

    @property
    def controls(self) -> float:
        return self.fp + self.tn


# Each proportion of a table: the cells of its numerator, and the rest of its denominator.
SHARES = {
    "sensitivity": (("tp",), ("fn",)),
    "specificity": (("tn",), ("fp",)),
    "ppv": (("tp",), ("fp",)),
    "npv": (("tn",), ("fn",)),
    "accuracy": (("tp", "tn"), ("fp", "fn")),
    "positive": (("tp", "fp"), ("fn", "tn")),
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Accuracy(Result):
    """A 2x2 table and its rates. Each rate is a float with ``low`` and ``high``.

    The intervals treat the threshold as fixed beforehand.

    Attributes
    ----------
    tp, fp, fn, tn : int
        The rows observed in each cell.
    estimated : Cells or None
        The table behind the rates, where that is not the observed one: weighted by the study's
        design, or corrected for optimism.
    ppv, npv, accuracy : Estimate or None
        None until a prevalence is given, and ``accuracy`` unless that is ``"sample"``.
    """

    tp: int
    fp: int
    fn: int
    tn: int
    threshold: Any = None
    rule: str = ""
    prevalence: Prevalence = None
    level: float = 0.95
    interval: str = "wilson"
    ratio_interval: str = "score"
    notes: tuple[Note, ...] = ()
    estimated: Cells | None = None
    # Under a design: from a name in SHARES to that share's precision.
    precision: Callable[[str], Precision] | None = field(default=None, compare=False)
    # By a share's name, an upper limit that its interval must reach.
    least_highs: Mapping[str, float] = field(default_factory=dict, compare=False)

    _shown = "sensitivity specificity lr_positive lr_negative odds_ratio ppv npv accuracy"

    def __post_init__(self) -> None:
        object.__setattr__(self, "prevalence", check_prevalence(self.prevalence))
        require_fraction("level", self.level)
        require_choice("interval", self.interval, ("wilson", "exact"))
        require_choice("ratio_interval", self.ratio_interval, ("score", "log"))

    @property
    def n_cases(self) -> int:
        return self.tp + self.fn

    @property
    def n_controls(self) -> int:
        return self.fp + self.tn

    @property
    def cells(self) -> Cells:
        """The table that the rates come from."""
        return self.estimated or Cells(tp=self.tp, fp=self.fp, fn=self.fn, tn=self.tn)

    @property
    def rates(self) -> tuple[float, float]:
        """Sensitivity and specificity, without the work of their intervals."""
        cells = self.cells
        return cells.tp / cells.cases, cells.tn / cells.controls

    def with_rates(self, sensitivity: float, specificity: float) -> "Accuracy":
        """Return the same rule and counts with other rates, from which all else follows."""
        estimated = Cells.of_rates(sensitivity, specificity, self.cells.cases, self.cells.controls)
        table = {each.name: getattr(self, each.name) for each in fields(Accuracy)}
        return replace(Accuracy(**table), estimated=estimated)

    def _share(self, name: str) -> Estimate:
        hits, misses = (sum(getattr(self.cells, cell) for cell in side) for side in SHARES[name])
        estimate = proportion(hits, hits + misses, self.level, self.interval)
        (low, high), se = estimate.ci, estimate.se
        if self.precision is not None and hits + misses:
            se, size = self.precision(name)
            low, high = proportion(estimate * size, size, self.level, self.interval).ci
        return Estimate(estimate, (low, max(high, self.least_highs.get(name, high))), se)

    @cached_property
    def _effective(self) -> Cells:
        """A table of independent rows with the same sensitivity and specificity, as precise."""
        if self.precision is None:
            return self.cells
        sizes = self.precision("sensitivity").size, self.precision("specificity").size
        return Cells.of_rates(*self.rates, *sizes)

    def _ratio(self, cases: float, controls: float) -> Estimate:
        n1, n0 = self._effective.cases, self._effective.controls
        return risk_ratio(cases, n1, controls, n0, self.level, self.ratio_interval)

    def _risk_after(self, ratio: Estimate) -> Estimate:
        """Return the probability of disease after a result with this likelihood ratio."""
        share = float(self.prevalence or 0)
        risk, *limits = (1 - 1 / (1 + lr * share / (1 - share)) for lr in (ratio, *ratio.ci))
        return Estimate(risk, limits)

    @property
    def ppv(self) -> Estimate | None:
        """The probability of disease after a positive result."""
        if self.prevalence in (None, "sample"):
            return self._share("ppv") if self.prevalence else None
        return self._risk_after(self.lr_positive)

    @property
    def npv(self) -> Estimate | None:
        """The probability of no disease after a negative result."""
        if self.prevalence in (None, "sample"):
            return self._share("npv") if self.prevalence else None
        return self._risk_after(self.lr_negative).complement()

    @cached_property
    def sensitivity(self) -> Estimate:
        """The share of cases called positive."""
        return self._share("sensitivity")

    @cached_property
    def specificity(self) -> Estimate:
        """The share of controls called negative."""
        return self._share("specificity")

    @property
    def youden(self) -> float:
        """Sensitivity + specificity - 1."""
        cells = self.cells
        return cells.tp / cells.cases - cells.fp / cells.controls

    @property
    def chi2(self) -> float:
        """Pearson's statistic without continuity correction; NaN if all results are alike."""
        tp, fp, fn, tn = self.cells
        n1, n0 = tp + fn, fp + tn
        margins = n1 * n0 * (tp + fp) * (fn + tn)
        rows = self.tp + self.fp + self.fn + self.tn
        return rows * (tp * n0 - fp * n1) ** 2 / margins if margins else math.nan

    @cached_property
    def lr_positive(self) -> Estimate:
        """The likelihood ratio of a positive result."""
        return self._ratio(self._effective.tp, self._effective.fp)

    @cached_property
    def lr_negative(self) -> Estimate:
        """The likelihood ratio of a negative result."""
        return self._ratio(self._effective.fn, self._effective.tn)

    @cached_property
    def odds_ratio(self) -> Estimate:
        """The diagnostic odds ratio."""
        tp, fp, fn, tn = self._effective
        return odds_ratio(tp, fp, fn, tn, self.level, self.ratio_interval)

    @property
    def accuracy(self) -> Estimate | None:
        """The share of a cohort classified correctly."""
        return self._share("accuracy") if self.prevalence == "sample" else None

    @property
    def share_positive(self) -> Estimate:
        """The share of the sample that is called positive."""
        return self._share("positive")

    def _title(self) -> str:
        cells = f"TP {self.tp}, FP {self.fp}, FN {self.fn}, TN {self.tn}"
        return f"{self.rule}: {cells}" if self.rule else cells

    def record(self, *, intervals: bool = True) -> dict[str, Any]:
        """Return the table and its rates as results.json holds them."""
        record = attributes(self, "threshold rule tp fp fn tn")
        record["sensitivity"], record["specificity"] = self.rates
        if self.precision is not None:
            record["weighted"] = self.cells._asdict()  # the counts above do not give the rates
        for name, figure in attributes(self, self._shown if intervals else "").items():
            if figure is not None:
                record |= {name: float(figure), f"{name}_ci": list(figure.ci)}
        return record


def two_by_two(
    *,
    tp: int,
    fp: int,
    fn: int,
    tn: int,
    prevalence: Prevalence = None,
    level: float = 0.95,
    interval: str = "wilson",
    ratio_interval: str = "score",
) -> Accuracy:
    """Compute accuracy from the four counts of a published or planned table.

    Parameters
    ----------
    tp, fp, fn, tn : int
        True and false positives, false and true negatives.
    prevalence, level, interval, ratio_interval
        As for `RocCurve.at`.

    Returns
    -------
    Accuracy

    Raises
    ------
    InputError
        If a count is negative or not whole, or the table lacks cases or controls.

    Examples
    --------
    >>> import rocnb
    >>> round(rocnb.two_by_two(tp=90, fp=10, fn=10, tn=90, prevalence=0.01).ppv, 3)
    0.083
    """
    given = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    cells: dict[str, Any] = {name: check_count(name, n, 0, 10**12) for name, n in given.items()}
    if not (tp + fn and fp + tn):
        raise InputError("The table needs at least one case (tp + fn) and one control (fp + tn).")
    intervals: Any = {"level": level, "interval": interval, "ratio_interval": ratio_interval}
    return Accuracy(**cells, prevalence=prevalence, **intervals)


def _rows_in(sample: Sample, positive: np.ndarray, *cells: str) -> np.ndarray:
    """Return the rows in some cells of the 2x2 table, given those that are called positive."""
    cases, controls = sample.groups
    groups = {"tp": cases, "fn": cases, "fp": controls, "tn": controls}
    return np.logical_or.reduce([groups[cell] & (positive == cell.endswith("p")) for cell in cells])


def _precision(sample: Sample, positive: np.ndarray, level: float, share: str) -> Precision:
    hits, misses = SHARES[share]
    among, follow_up = _rows_in(sample, positive, *hits, *misses), sample.design.follow_up
    precision = sample.precision(_rows_in(sample, positive, *hits), among, level)
    if follow_up is None or share not in ("ppv", "npv"):
        return precision
    outlasted = follow_up.beyond & (sample.role > 0)
    if (among & outlasted).any() or not outlasted.any():
        return precision
    # Nobody on this side was followed past the horizon, and one who was would weigh much.
    weight = sample.final_weight
    size = (weight @ among) / (weight @ outlasted) * sample.tally(outlasted)
    return Precision(precision.se, min(precision.size, float(size)))


def table_of(sample: Sample, positive: np.ndarray, level: float = 0.95) -> dict[str, Any]:
    """Return the fields of an `Accuracy` for a sample in which these rows are called positive."""
    rows = {cell: _rows_in(sample, positive, cell) for cell in Cells._fields}
    table: dict[str, Any] = {cell: sample.tally(mask) for cell, mask in rows.items()}
    if not sample.acts_as_plain:
        weights = {cell: float((sample.final_weight * mask).sum()) for cell, mask in rows.items()}
        table["estimated"] = Cells(**weights)
        table["precision"] = partial(_precision, sample, positive, level)
    return table | {"level": level}


def table_between(counts: Counts, start: int, stop: int, level: float) -> dict[str, Any]:
    """Return the fields of an `Accuracy` for a test that is positive between two vertices."""
    if counts.design_based:
        return table_of(counts.sample, counts.ranking.between(start, stop), level)
    tp, fp = (counts.vertices[:, stop] - counts.vertices[:, start]).tolist()
    fn, tn = counts.n_cases - tp, counts.n_controls - fp
    return {"tp": tp, "fp": fp, "fn": fn, "tn": tn, "level": level}


@dataclass(frozen=True, repr=False, kw_only=True)
class OperatingPoint(Accuracy):
    """The accuracy of a marker at one threshold, made by `RocCurve.at`."""

    vertex: int
    curve: "RocCurve" = field(compare=False)

    @cached_property
    def as_curve(self) -> "RocCurve":
        """The curve of the yes/no test that the threshold makes of the marker."""
        from rocnb.stats.curves.roc_curve import build_curve

        outcome = self.curve.outcome.unadjusted()
        results = Marker(self.rule, self.curve.results_at(self.vertex))
        return build_curve(outcome, results, "higher", self.curve.index)


def overlay_row(curve: Any, point: Any, name: str | None = None) -> dict[str, Any]:
    """Return a curve, and any point on it, as `rocnb.show.draw_overlay` takes them."""
    return {
        "marker": name or curve.name,
        "curve": curve,
        "auc": curve.auc_estimate(),
        "point": point,
    }


def accuracy_row(
    curve: "RocCurve", apparent: Accuracy | None, expected: Accuracy | None
) -> dict[str, Any]:
    """Return a curve's AUC, a rule's figures to quote, and its apparent rates if those differ."""
    row: dict[str, Any] = {"n_cases": curve.n_cases, "n_controls": curve.n_controls}
    row |= with_limits("auc", Estimate(curve.auc, curve.auc_ci()))
    row |= dict.fromkeys(_OPTIONAL, np.nan)
    if curve.pooled is not curve:
        row["pooled_auc"] = curve.pooled.auc
    if apparent is not None and expected is not None:
        row |= flattened(expected.record())
        row["share_correct"] = row.pop("accuracy", np.nan)  # a template has that name
        if expected is not apparent:
            row["apparent_sensitivity"], row["apparent_specificity"] = apparent.rates
    return row
