"""One marker against an outcome: who is counted, the area, and other readings of the curve."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rocnb.columns.design import FollowUp
from rocnb.columns.marker import Marker
from rocnb.columns.outcome import Outcome
from rocnb.errors import InputError, require_choice, require_fraction, spelled
from rocnb.notes import ColumnName, Note, Phrase, all_columns
from rocnb.stats.core import bootstrap, intervals, results
from rocnb.stats.core.adjustment import LinearAdjustment
from rocnb.stats.core.counts import Counts
from rocnb.stats.core.resampler import start_streams
from rocnb.stats.core.results import Estimate, Forwarded, Interval, Plottable, Result, Seed
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves import summaries

FEW_CLUSTERS = 16  # the fewest with which the intervals' coverage has been checked
FEW_AT_RISK = 10
# The chance of being followed to the horizon, below which weights vary widely.
LITTLE_FOLLOWED = 0.1
_USUAL_RESAMPLES, _MOST_HORIZONS = 2000, 20


@dataclass(frozen=True, repr=False, eq=False)
class Curve(Result, Plottable):
    """The members of `RocCurve` that need no threshold. Each follows the study's design."""

    counts: Counts
    outcome: Outcome
    marker: Marker
    index: pd.Index | None
    stated_direction: str | None
    notes: tuple[Note, ...]

    name = Forwarded[str]("marker.name")
    ci_method = Forwarded[str]("outcome.ci")
    horizon = Forwarded[float | None]("outcome.follow_up.horizon")
    sample = Forwarded[Sample]("counts.sample")
    n_rows = Forwarded[int]("counts.n_rows")
    n_cases = Forwarded[int]("counts.n_cases")
    n_controls = Forwarded[int]("counts.n_controls")
    direction = Forwarded[str]("counts.direction")
    auc = Forwarded[float]("counts.auc")

    @property
    def se(self) -> float:
        return math.sqrt(self.counts.variance)

    @property
    def n_dropped(self) -> int:
        if self.outcome.design is None:
            return self.marker.values.size - self.n_rows
        everybody = self.outcome.tally(np.ones_like(self.outcome.is_case))
        return everybody - self.sample.tally(self.sample.weight > 0)

    @property
    def direction_stated(self) -> bool:
        """False if the direction was taken from the data."""
        return not self.counts.auto

    @property
    def can_be_resampled(self) -> bool:
        """Whether the marker varies, in groups large enough to validate a cut-point."""
        return self.counts.values.size > 1 and min(self.counts.group_units) > 1

    @property
    def censored(self) -> dict[str, list[int]]:
        """The [cases, controls] tied ``"below"`` and ``"above"`` the assay's limits."""
        return self.marker.censored_counts(self.outcome)

    @property
    def is_adjusted(self) -> bool:
        return self.counts.adjustment is not None

    @property
    def _follow_up(self) -> FollowUp | None:
        return self.sample.design.follow_up if self.outcome.follow_up else None

    @property
    def n_clusters(self) -> int | None:
        """The clusters that have the marker; None unless clusters were stated."""
        clustered = self.outcome.design and self.outcome.design.cluster is not None
        return self.sample.n_clusters if clustered else None

    @property
    def n_censored(self) -> int:
        """Those who left by the horizon without an event, and are neither case nor control."""
        return self.sample.tally(self._follow_up.is_censored) if self._follow_up else 0

    @property
    def censoring(self) -> str | None:
        """The model of censoring that was used: "marginal", "conditional", or None if none was."""
        if not self.n_censored:
            return None
        return "marginal" if self.sample.censoring_factors is None else "conditional"

    @property
    def n_competing(self) -> int:
        """Those with a competing event by the horizon."""
        return self.sample.tally(self._follow_up.had_competing) if self._follow_up else 0

    @property
    def own_prevalence(self) -> str | None:
        """``"sample"`` for a cohort that was followed, unless some of it is in neither group."""
        return self.sample.implied_prevalence if self.outcome.follow_up else None

    @property
    def share_of_cases(self) -> Estimate:
        """The weighted share of cases among cases and controls; with follow-up, the incidence."""
        return self.sample.share(self.sample.is_case, self.sample.role > 0)

    @cached_property
    def score(self) -> Marker:
        """What thresholds apply to: the marker, or under an adjustment its place among controls."""
        if self.counts.adjustment is None:
            return self.marker
        values = self.marker.values.copy()
        values[~np.isnan(values)] = self.counts.adjustment.scores(self.sample.final_weight)
        return Marker(Phrase("adjusted ", ColumnName(self.marker.name)), values)

    @property
    def control_fit(self) -> pd.Series | None:
        """The intercept and slopes of a linear adjustment."""
        if not isinstance(self.counts.adjustment, LinearAdjustment):
            return None
        intercept, slopes = self.counts.adjustment.fit(self.sample.final_weight)
        terms = [
            Phrase(ColumnName(name), "" if label is None else f" = {label}")
            for name, label in self.counts.adjustment.names
        ]
        return pd.Series([intercept, *slopes], pd.Index(["intercept", *terms], object))

    @property
    def p_value(self) -> float:
        counts = self.counts
        if self.ci_method != "bootstrap" or min(counts.group_units) < 2:
            return counts.p_value(intervals.closed_form(self.ci_method))
        aucs, (low, high) = self._resampled_aucs, self.auc_ci()
        beyond = 2 * (min((aucs <= 0.5).sum(), (aucs >= 0.5).sum()) + 1) / (aucs.size + 1)
        inverted = np.clip(beyond, 0.05, 1) if low <= 0.5 <= high else min(beyond, 0.0499)
        return float(intervals.agreeing(counts.p_value("envelope"), inverted))

    @property
    def average_precision(self) -> float:
        return summaries.average_precision(self.counts.tp, self.counts.fp, self.counts.totals[0])

    def average_precision_ci(self, level: float = 0.95) -> Interval:
        """Return the interval of `average_precision`, for a cohort.

        It spans the logit interval from the influence function, and Wilson's for as many trials as
        there are cases, which still has a width where the groups are all but separated.
        """
        counts, value = self.counts, self.average_precision
        se = counts.sample.variance(summaries.average_precision_influence(counts)) ** 0.5
        size = counts.effective_sizes[0]
        limits = np.array([intervals.proportion(value * size, size, level).ci] * 2)
        if 0 < value < 1:
            margin = intervals.z_for(counts.sample.widened(level)) * se / (value * (1 - value))
            limits[0] = special.expit(special.logit(value) + np.array([-margin, margin]))
        return Interval(float(limits[:, 0].min()), float(limits[:, 1].max()))

    def auc_ci(
        self,
        level: float = 0.95,
        *,
        method: str | None = None,
        n_boot: int = 2000,
        rng: Seed = None,
    ) -> Interval:
        """Return the AUC's confidence interval as ``(low, high)``.

        Parameters
        ----------
        method : {"envelope", "delong", "logit", "score", "bootstrap"}
            By default the curve's ``ci_method``. The envelope of the logit and score intervals
            keeps its coverage in small samples and near 1.
            ``"delong"`` (or ``"wald"``) is pROC's.
        """
        by_default, method = method is None, method or self.ci_method
        require_choice("method", method, intervals.AUC_METHODS)
        if method == "bootstrap":
            if by_default and min(self.counts.group_units) < 2:
                return Interval(math.nan, math.nan)
            if by_default and rng is None and n_boot == _USUAL_RESAMPLES:
                aucs = self._resampled_aucs
            else:
                aucs = bootstrap.resample_auc(self.counts, start_streams(n_boot, rng))
            return intervals.as_interval(self._percentiles(aucs, level))
        return intervals.as_interval(self.counts.auc_limits(level, method))

    def auc_estimate(self, level: float = 0.95) -> Estimate:
        """Return the AUC with its interval and standard error."""
        return Estimate(self.auc, self.auc_ci(level), self.se)

    def auc_row(self, level: float = 0.95, also: str = "se") -> dict[str, Any]:
        """Return ``auc``, ``low``, ``high`` and some other attributes, as a row of a table."""
        return {"auc": self.auc, **self.auc_ci(level)._asdict(), **results.attributes(self, also)}

    @cached_property
    def _resampled_aucs(self) -> np.ndarray:
        """From a fixed seed, so that the curve's own interval is the same wherever it is shown.

        They keep the curve's direction: otherwise the interval could never reach 0.5.
        """
        seeds = start_streams(_USUAL_RESAMPLES, 0)
        return bootstrap.resample_auc(replace(self.counts, auto=False), seeds)

    def _percentiles(self, resampled: np.ndarray, level: float) -> np.ndarray:
        return intervals.percentile(resampled, intervals.widened(level, self.counts.df))

    def partial_auc(
        self, *, specificity: Any = None, sensitivity: Any = None, standardize: bool = False
    ) -> float:
        """Return the area over a range ``(a, b)`` of one rate; McClish's if ``standardize``."""
        reading = bootstrap.partial_range(specificity, sensitivity)
        area = reading.of(self.counts)[0]
        return float(bootstrap.mcclish(area, reading) if standardize else area)

    def partial_auc_ci(
        self,
        level: float = 0.95,
        *,
        specificity: Any = None,
        sensitivity: Any = None,
        standardize: bool = False,
        n_boot: int = 2000,
        rng: Seed = None,
    ) -> Interval:
        """Return the percentile bootstrap interval of `partial_auc`."""
        reading = bootstrap.partial_range(specificity, sensitivity)
        areas = reading.resampled(self.counts, start_streams(n_boot, rng))[:, 0]
        limits = self._percentiles(areas, level)
        return intervals.as_interval(bootstrap.mcclish(limits, reading) if standardize else limits)

    def sensitivity_at(self, specificity: float) -> float:
        """Read the curve at a specificity, interpolating between its points."""
        return self._read("specificity", specificity)

    def specificity_at(self, sensitivity: float) -> float:
        """Read the curve at a sensitivity, interpolating between its points."""
        return self._read("sensitivity", sensitivity)

    def _read(self, axis: str, at: float) -> float:
        point = np.array([require_fraction(axis, at, ends=True)])
        return float(bootstrap.Reading(axis, point, area=False).of(self.counts)[0])

    def band(
        self,
        level: float = 0.95,
        *,
        simultaneous: bool = False,
        n_boot: int = 2000,
        rng: Seed = None,
    ) -> pd.DataFrame:
        """Return bootstrap limits for sensitivity at 101 specificities.

        Parameters
        ----------
        simultaneous : bool
            If so, ``simultaneous_low`` and ``simultaneous_high`` hold the whole true curve with
            probability ``level``. Otherwise ``pointwise_low`` and ``pointwise_high`` are for any
            one specificity that was named beforehand.
        """
        reading = bootstrap.Reading("specificity", bootstrap.BAND_SPECIFICITIES, area=False)
        seeds = start_streams(n_boot, rng)
        if simultaneous:
            kind = "simultaneous"
            low, high = summaries.simultaneous_limits(self.counts, reading.at, level, seeds)
        else:
            kind = "pointwise"
            low, high = self._percentiles(reading.resampled(self.counts, seeds), level)
        columns = {"specificity": reading.at, "sensitivity": reading.of(self.counts)}
        return pd.DataFrame(columns | {f"{kind}_low": low, f"{kind}_high": high})

    def binormal(
        self, *, method: str = "moments", box_cox: bool | str = False
    ) -> summaries.Binormal:
        """Fit a smooth curve from means and variances, or by pROC's ``"probit"`` line.

        ``box_cox="auto"`` transforms the marker only if all its values are positive.
        """
        require_choice("method", method, ("moments", "probit"))
        if method == "probit":
            return summaries.fit_probit(self.counts, self.name)
        groups = self.counts.groups(self.score.numbers())
        return summaries.fit_moments(groups, self.counts.higher, box_cox, self.score.name)

    def precision_recall(self) -> summaries.PrecisionRecall:
        """Return the precision-recall curve."""
        return summaries.precision_recall(self.counts.tp, self.counts.fp)

    def _horizons(self) -> list[float]:
        """Return round times that have enough events before them and enough rows beyond."""
        if (follow_up := self._follow_up) is None:
            raise InputError(f"An AUC over time needs the follow-up, as {spelled('time')}.")
        events, times = np.sort(follow_up.time[follow_up.event]), np.sort(follow_up.time)
        horizons = {follow_up.horizon}
        if events.size >= FEW_AT_RISK:
            first, last = events[FEW_AT_RISK - 1], min(events[-1], times[-FEW_AT_RISK])
            steps = (float(f"{time:.3g}") for time in np.linspace(first, last, _MOST_HORIZONS))
            horizons |= {time for time in steps if first <= time < last}
        return sorted(horizons)

    def _title(self) -> str:
        sizes = f"{self.n_cases:,} cases, {self.n_controls:,} controls, {self.n_dropped:,} dropped"
        if self.n_clusters:
            sizes += f"; {self.n_clusters:,} clusters"
        if self._follow_up:
            sizes += f"; {self.n_censored:,} censored by the horizon of {self.horizon:g}"
        return f"ROC curve of {self.name} ({self.direction} means disease): {sizes}"


def curve_notes(counts: Counts, name: str) -> list[Note]:
    """Return notes on the direction, on any degenerate result, and on the design."""
    notes = []
    if counts.values.size == 1:
        notes.append(Note("constant", marker=name))
    elif counts.auto:
        notes.append(Note("direction_from_data", marker=name, direction=counts.direction))
    elif counts.auc < 0.5:
        notes.append(Note("below_chance", marker=name))
    if counts.auc in (0, 1):
        notes.append(Note("perfect", marker=name))
    cases, controls = counts.group_units
    if min(cases, controls) == 1:
        key = "one_subject-cluster" if min(counts.n_cases, counts.n_controls) > 1 else "one_subject"
        notes.append(Note(key, marker=name, group="case" if cases == 1 else "control"))
    return notes if counts.is_plain else notes + _design_notes(counts)


def _design_notes(counts: Counts) -> list[Note]:
    """Return notes on the rows that a design dropped, and on the methods that it replaced."""
    sample, design = counts.sample, counts.sample.design
    notes = [Note("without_design", column=name, n=n) for name, n in design.lacking.items()]
    if counts.design_based:
        notes.append(Note("design_based"))
    if sample.is_clustered and sample.n_clusters < FEW_CLUSTERS:
        notes.append(Note("few_clusters", n=sample.n_clusters))
    if follow_up := design.follow_up:
        if censored := sample.tally(follow_up.is_censored):
            notes.append(Note("censoring", n=censored))
        if len(endings := follow_up.censored_values) > 1:
            notes.append(Note("several_endings", values=endings, option=spelled("competing")))
        at_risk, beyond = sample.tally(follow_up.beyond), follow_up.beyond
        followed = sample.weight @ beyond >= LITTLE_FOLLOWED * (sample.final_weight @ beyond)
        if at_risk < FEW_AT_RISK or not followed:
            sizes = {"n_at_risk": at_risk, "n": sample.tally()}
            notes.append(Note("few_at_risk", horizon=follow_up.horizon, **sizes))
    if design.covariates:
        key = "adjusted-linear" if design.adjust_method == "linear" else "adjusted-stratified"
        notes.append(Note(key, columns=all_columns(each.name for each in design.covariates)))
    return notes
