"""Covariate adjustment: a marker's place among like controls, and the threshold that this gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocnb.columns.design import Covariate
from rocnb.columns.design_columns import as_covariate
from rocnb.columns.marker import as_column
from rocnb.errors import refusal
from rocnb.kernels.arithmetic import cross_products, write_residuals
from rocnb.kernels.runtime import read_only
from rocnb.names import label_key, number_text
from rocnb.notes import ColumnName, Phrase, comparison, joined
from rocnb.reading.frames import as_frame
from rocnb.stats.core.resampler import weighted_auc
from rocnb.stats.core.sample import Sample

Term = tuple[str, str | None]  # a covariate's name, and one of its labels if it has any
_DIGITS = 12  # places that are equal but for rounding must tie


def linear_terms(covariates: Sequence[Covariate]) -> tuple[list[Term], np.ndarray]:
    """Return a row per number, and per label but the first that occurs, with their names."""
    terms: dict[Term, np.ndarray] = {}
    for covariate in covariates:
        if covariate.labels is None:
            terms[covariate.name, None] = covariate.values
            continue
        for code in np.unique(covariate.values)[1:]:
            terms[covariate.name, covariate.labels[int(code)]] = covariate.values == code
    rows = np.array(list(terms.values()), float).reshape(len(terms), covariates[0].values.size)
    return list(terms), rows


def strata_of(covariates: Sequence[Covariate]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Return each row's stratum, and each stratum's labels."""
    strata = np.zeros(covariates[0].values.size, np.intp)
    for covariate in covariates:
        combined = strata * len(covariate.labels or ()) + covariate.values.astype(np.intp)
        _, first, strata = np.unique(combined, return_index=True, return_inverse=True)
    labels = [tuple((c.labels or ())[int(c.values[row])] for c in covariates) for row in first]
    return strata, labels


@dataclass(frozen=True, kw_only=True)
class MovingThreshold:
    """The threshold of an adjusted cut-point, in the marker's own units.

    It is a line, or has a value per stratum. Its fields hold only text, numbers, lists and
    mappings, so ``MovingThreshold(**stored)`` restores what ``record()`` gave.

    Attributes
    ----------
    covariates : dict
        From each covariate's name to its labels, or to None for a number.
    intercept : float or None
    slopes : list of (covariate, label or None, slope)
    strata : list of (labels, threshold)
        An infinite threshold means that nobody in that stratum is positive.
    """

    covariates: Mapping[str, list[str] | None]
    intercept: float | None = None
    slopes: Sequence[Sequence[Any]] = ()
    strata: Sequence[Sequence[Any]] = ()

    @classmethod
    def on(cls, covariates: Sequence[Covariate], **threshold: Any) -> "MovingThreshold":
        """Return a threshold on these covariates, with the labels of them that occur."""
        in_use = {
            c.name: [c.labels[int(code)] for code in np.unique(c.values)] if c.labels else None
            for c in covariates
        }
        return cls(covariates=in_use, **threshold)

    def of(self, covariates: Sequence[Covariate]) -> np.ndarray:
        """Return each row's threshold: NaN where a covariate is missing, or the stratum is new."""
        by_name = dict(zip(self.covariates, covariates, strict=True))

        def has(name: str, label: str) -> np.ndarray:
            keys = map(label_key, by_name[name].labels or ())
            codes = [code for code, key in enumerate(keys) if key == label_key(label)]
            return np.isin(by_name[name].values, codes)

        start = math.nan if self.intercept is None else self.intercept
        thresholds = np.full(covariates[0].values.size, start, float)
        for name, label, slope in self.slopes:
            thresholds += slope * (by_name[name].values if label is None else has(name, label))
        for labels, threshold in self.strata:
            thresholds[np.all(list(map(has, self.covariates, labels)), axis=0)] = threshold
        thresholds[np.isnan([covariate.values for covariate in covariates]).any(axis=0)] = np.nan
        return thresholds

    def at(self, data: Any) -> np.ndarray:
        """Return the threshold for each row of a table that holds the covariates."""
        frame, covariates = as_frame(data), []
        for name, labels in self.covariates.items():
            covariate = as_covariate(as_column(name, "covariate", frame), labels is not None)
            known = {label_key(label) for label in labels or ()}
            if new := [label for label in covariate.labels or () if label_key(label) not in known]:
                raise refusal("unknown_covariate_value", new=new, name=name, labels=labels)
            covariates.append(covariate)
        return self.of(covariates)

    def rule(self, marker: str, higher: bool, grades: Sequence[str] | None = None) -> Phrase:
        """Write the rule on a marker, which may have named ``grades``."""

        def write(threshold: float) -> str:
            if threshold == (math.inf if higher else -math.inf):
                return "never"
            return grades[int(threshold)] if grades else number_text(threshold)

        return comparison(marker, ">=" if higher else "<=", self.text(write))

    def text(self, write: Callable[[float], str] = number_text) -> str:
        """Write what follows ">=" or "<=" in the rule; ``write`` spells a stratum's threshold."""
        parts: list[str] = []
        for labels, threshold in self.strata:
            each = zip(self.covariates, labels, strict=True)
            where = joined(", ", (Phrase(ColumnName(name), f" = {label}") for name, label in each))
            parts.append(Phrase(write(threshold), " (", where, ")"))
        if self.intercept is None:
            return joined("; ", parts)
        parts.append(number_text(self.intercept))
        for name, label, slope in self.slopes:
            term = [ColumnName(name)] if label is None else ["[", ColumnName(name), f" = {label}]"]
            parts += [" - " if slope < 0 else " + ", f"{number_text(abs(slope))} × ", *term]
        return Phrase(*parts)

    def record(self) -> dict[str, Any]:
        """Return the fields, for results and rule files."""
        return dict(vars(self))


def _listed(covariates: Sequence[Covariate]) -> str:
    return ", ".join(repr(covariate.name) for covariate in covariates)


class LinearAdjustment:
    """Residuals from a least-squares fit to the controls."""

    def __init__(self, values: np.ndarray, sample: Sample, name: str) -> None:
        if not np.isfinite(values).all():
            raise refusal("infinite_under_adjustment", name=name)
        self.values, self.sample = values, sample
        weight = sample.final_weight * sample.is_control
        self._share = weight / weight.sum()
        self.names, self._terms = linear_terms(sample.design.covariates)
        # Uncorrelated terms of unit variance among controls keep every later fit well conditioned.
        self._centre = self._terms @ self._share
        centred = self._terms - self._centre[:, None]
        spread = np.sqrt(centred**2 @ self._share)
        scaled = centred / np.where(spread > 0, spread, 1)[:, None]
        variances, axes = np.linalg.eigh(scaled * self._share @ scaled.T)
        varies = np.ptp(self._terms[:, weight > 0], axis=1).all()
        enough = sample.tally(weight > 0) >= len(scaled) + 2
        if not (varies and enough) or variances.min(initial=1) < 1e-10:
            raise refusal(
                "controls_cannot_be_fitted", name=name, covariates=_listed(sample.design.covariates)
            )
        self._rotation = (axes / np.sqrt(variances)).T / spread
        self._scale = 2.0 ** np.ceil(np.log2(np.abs(values).max() or 1))
        self._basis = np.vstack([np.ones(values.size), self._rotation @ centred])
        self._controls = np.flatnonzero(weight)
        self._of_controls = np.vstack([self._basis, values / self._scale]).compress(weight > 0, 1)

    def fit(self, weight: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the intercept and a slope per term."""
        sums = cross_products(self._of_controls, weight.take(self._controls))
        fitted = np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1], rcond=1e-10)[0] * self._scale
        slopes = fitted[1:] @ self._rotation
        return float(fitted[0] - slopes @ self._centre), slopes

    def scores(self, weight: np.ndarray) -> np.ndarray:
        """Return each row's residual from the fit under these weights."""
        residuals, rounding = np.empty(self.values.size), (self._scale, 10.0 ** (_DIGITS + 1))
        write_residuals(read_only(self.values), self._terms, self.fit(weight), rounding, residuals)
        return residuals

    def drawn_scores(self, weight: np.ndarray, higher: bool) -> np.ndarray:
        """Return the scores by which a draw's rules would classify every row."""
        return self.scores(weight)

    def fit_influence(self) -> np.ndarray:
        """Return what each control adds to the AUC of higher residuals by moving the slopes."""
        sample, residuals = self.sample, self.scores(self.sample.final_weight)
        influence = np.zeros(sample.size)
        for term in self._basis[1:]:
            on_slope = self._share * term * residuals
            # An AUC moves in jumps, so its derivative is taken over the slope's own uncertainty.
            step = np.sqrt(sample.variance(on_slope))
            if step > 0:
                up, down = (
                    weighted_auc(residuals - side * term, sample.is_case, sample.final_weight)
                    for side in (step, -step)
                )
                influence += on_slope * (up - down) / (2 * step)
        return influence

    def threshold(self, positive: np.ndarray, higher: bool) -> MovingThreshold:
        """Return the line with the fewest digits that calls just these rows positive."""
        counted, sign = self.sample.role > 0, 1 if higher else -1
        intercept, slopes = self.fit(self.sample.final_weight)
        residuals = sign * self.scores(self.sample.final_weight)
        inside = residuals[positive].min(initial=np.inf)
        outside = residuals[counted & ~positive].max(initial=-np.inf)
        intercept += sign * (inside if np.isinf(inside) else (inside + outside) / 2)
        covariates = self.sample.design.covariates
        for digits in range(3, 18):
            first, *rounded = (float(f"{number:.{digits}g}") for number in (intercept, *slopes))
            terms = [[*term, slope] for term, slope in zip(self.names, rounded, strict=True)]
            line = MovingThreshold.on(covariates, intercept=first, slopes=terms)
            called = sign * self.values >= sign * line.of(covariates)
            if np.array_equal(called & counted, positive):
                break
        return line


class StratifiedAdjustment:
    """Each row's percentile among the controls of its stratum, with ties counted half."""

    def __init__(self, values: np.ndarray, sample: Sample, name: str) -> None:
        self.values, self.sample = values, sample
        self._stratum, self._labels = strata_of(sample.design.covariates)
        rank = np.unique(values, return_inverse=True)[1]
        cells, self._cell = np.unique(self._stratum * values.size + rank, return_inverse=True)
        self._cell_stratum = cells // values.size
        self._sizes = np.bincount(self._cell_stratum)
        cases, controls = (self._totals(sample.final_weight * rows) for rows in sample.groups)
        if (alone := (cases > 0) & (controls == 0)).any():
            stratum, covariates = self._labels[alone.argmax()], _listed(sample.design.covariates)
            raise refusal("cases_alone", stratum=stratum, covariates=covariates, name=name)

    def _totals(self, weight: np.ndarray) -> np.ndarray:
        return np.bincount(self._stratum, weight, len(self._labels))

    def _cell_shares(self, weight: np.ndarray) -> np.ndarray:
        """Return the share of its stratum's weight below each value; a half if there is none."""
        in_cell = np.bincount(self._cell, weight)
        totals, sizes = np.add.reduceat(in_cell, self._sizes.cumsum() - self._sizes), self._sizes
        below = in_cell.cumsum() - in_cell / 2 - (totals.cumsum() - totals).repeat(sizes)
        total = totals.repeat(sizes)
        return np.divide(below, total, out=np.full(total.size, 0.5), where=total > 0)

    def scores(self, weight: np.ndarray) -> np.ndarray:
        """Return each row's percentile, as a fraction, under these weights."""
        return self._cell_shares(weight * self.sample.is_control).round(_DIGITS)[self._cell] + 0.0

    def drawn_scores(self, weight: np.ndarray, higher: bool) -> np.ndarray:
        """Return the scores by which a draw's rules would classify every row.

        A stratum's threshold is a value that was drawn. A row left out therefore goes with the
        nearest drawn value on its less suspicious side, and is never positive if there is none.
        """
        shares, step = self._cell_shares(weight * self.sample.is_control), 1 if higher else -1
        drawn, strata = np.bincount(self._cell, weight)[::step] > 0, self._cell_stratum[::step]
        nearest = np.maximum.accumulate(np.arange(shares.size) * drawn)
        found = drawn[nearest] & (strata[nearest] == strata)
        scores = np.where(found, shares[::step][nearest].round(_DIGITS) + 0.0, 0.5 - step)
        return scores[::step][self._cell]

    def auc_and_influence(self) -> tuple[float, np.ndarray]:
        """Return the strata's AUCs of higher values, averaged by cases, and its influences."""
        sample = self.sample
        cases, controls = sample.final_weight * [sample.is_case, sample.is_control]
        beaten = self._cell_shares(controls)[self._cell]
        beating = 1 - self._cell_shares(cases)[self._cell]
        of_cases, of_controls = self._totals(cases), self._totals(controls)
        wins, total = self._totals(cases * beaten), cases.sum()
        auc = wins.sum() / total
        stratum_auc = wins / np.where(of_cases > 0, of_cases, 1)
        cases_per_control = of_cases / np.where(of_controls > 0, of_controls, 1)
        of_control = cases_per_control[self._stratum] * (beating - stratum_auc[self._stratum])
        return round(float(auc), 14), (cases * (beaten - auc) + controls * of_control) / total

    def threshold(self, positive: np.ndarray, higher: bool) -> MovingThreshold:
        """Return each stratum's least extreme value among these rows."""
        sign = 1 if higher else -1
        least = np.full(len(self._labels), np.inf)
        np.minimum.at(least, self._stratum[positive], sign * self.values[positive])
        thresholds = zip(self._labels, (sign * least).tolist(), strict=True)
        strata = [[list(labels), threshold] for labels, threshold in thresholds]
        return MovingThreshold.on(self.sample.design.covariates, strata=strata)


Adjustment = LinearAdjustment | StratifiedAdjustment


def adjustment_of(values: np.ndarray, sample: Sample, name: str) -> Adjustment | None:
    """Return the adjustment that a sample's design asks for, if any."""
    if not sample.design.covariates:
        return None
    kind = LinearAdjustment if sample.design.adjust_method == "linear" else StratifiedAdjustment
    return kind(values, sample, name)
