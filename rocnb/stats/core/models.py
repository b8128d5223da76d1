"""Logistic and Cox models, and the rows that they are fitted to."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from rocnb.columns.design import Design
from rocnb.columns.outcome import Outcome, require_both_groups
from rocnb.errors import check_shape
from rocnb.kernels.logistic import newton, newton_space
from rocnb.kernels.risks import RIDGE
from rocnb.notes import Note
from rocnb.stats.core.cox import CoxModel, RiskSets
from rocnb.stats.core.intervals import chi2_p, student_p, wald, widened
from rocnb.stats.core.results import Estimate, Forwarded
from rocnb.stats.core.sample import FEW_DF, Sample

_TOLERANCE = 1e-6  # of the last step in any log odds, which leaves an error below its square


def _uncounted(
    outcome: Outcome, rows: np.ndarray, n_columns: int, what: str
) -> tuple[np.ndarray, Outcome]:
    """List each of some rows as often as it is counted, so that folds can split its subjects."""
    design = outcome.design
    if design is not None and design.count is not None:
        check_shape(int(design.count[rows].sum()), n_columns, f"With a row per subject, {what}")
        return rows.repeat(design.count[rows]), replace(outcome, design=replace(design, count=None))
    return rows, outcome


def subjects_of(
    outcome: Outcome, keep: np.ndarray, what: str, n_columns: int = 1
) -> tuple[np.ndarray, Sample, Sample | None]:
    """Return the positions of the rows to ``keep``, cases first, and their sample.

    Rows that are neither case nor control stay, with no weight: the censoring curve needs them. The
    sample has no covariates. If the outcome has any, the same with them follows.
    """
    keep = keep & outcome.has_outcome
    rows = np.r_[np.flatnonzero(keep & outcome.is_case), np.flatnonzero(keep & ~outcome.is_case)]
    rows, outcome = _uncounted(outcome, rows, n_columns, what)
    sample = Sample.of(outcome.unadjusted(), rows)
    cases, controls = sample.group_sizes
    require_both_groups(cases, controls, outcome.name, what)
    return rows, sample, Sample.of(outcome, rows) if outcome.covariates else None


def one_row_per_subject(outcome: Outcome, n_columns: int) -> tuple[np.ndarray, Outcome]:
    """Return the rows that have an outcome, each as often as it is counted, and their outcome."""
    rows, outcome = _uncounted(outcome, np.flatnonzero(outcome.has_outcome), n_columns, "the table")
    return rows, outcome.subset(rows)


@dataclass(frozen=True, eq=False)
class ClassSample(Sample):
    """A sample with any number of groups: ``classes`` numbers each row's, from 0."""

    classes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))
    n_classes: int = 0

    @classmethod
    def by_class(
        cls, classes: np.ndarray, n_classes: int, design: Design | None = None
    ) -> "ClassSample":
        """Return the sample of rows that are in these classes."""
        return cls(classes > 0, design or Design(), classes, n_classes)

    @classmethod
    def of(cls, outcome: Outcome, rows: Any = None) -> "ClassSample":
        assert outcome.classes is not None
        whole = cls.by_class(outcome.classes.codes, len(outcome.classes.labels), outcome.design)
        return whole.take(outcome.has_outcome if rows is None else rows)

    def take(self, rows: Any) -> "ClassSample":
        return self.by_class(self.classes[rows], self.n_classes, self.design.take(rows))

    @property
    def roles(self) -> tuple[int, ...]:
        return tuple(1 << number for number in range(self.n_classes))

    @cached_property
    def role(self) -> np.ndarray:
        roles = np.array(self.roles, np.min_scalar_type(self.roles[-1]))
        return roles[self.classes] * (self.weight > 0)


@dataclass(frozen=True)
class LogisticFit:
    """A fitted model. ``converged`` is False under separation, where no maximum exists."""

    coefficients: np.ndarray
    information: np.ndarray
    converged: bool


def fit_logistic(
    matrix: np.ndarray,
    n_cases: int,
    weight: np.ndarray | None = None,
    *,
    ridge: float = 0,
    offset: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> LogisticFit:
    """Maximise the likelihood, given a row per term and a column per subject, cases first.

    The first term is the intercept, which ``ridge`` spares; the others should be standardised.
    """
    terms, size = matrix.shape
    coefficients = np.zeros(terms) if start is None else np.array(start)
    space = newton_space(terms)
    problem = (
        np.require(matrix, float, ["C", "W"]),
        np.ones(size) if weight is None else np.require(weight, float, ["C", "W"]),
        np.empty(0) if offset is None else np.require(offset, float, ["C", "W"]),
        int(n_cases),
        float(ridge),
    )
    converged = newton(problem, _TOLERANCE, coefficients, space)
    information = np.tril(space[2]) + np.tril(space[2], -1).T
    return LogisticFit(coefficients, information, converged)


def fit_or_shrink(
    matrix: np.ndarray, n_cases: int, weight: np.ndarray, start: np.ndarray | None = None
) -> tuple[np.ndarray, LogisticFit]:
    """Return the coefficients, a ridge fit's under separation, and the fit without a penalty."""
    fit = fit_logistic(matrix, n_cases, weight, start=start)
    usable = fit if fit.converged else fit_logistic(matrix, n_cases, weight, ridge=RIDGE)
    return usable.coefficients, fit


def covariance_of(
    fit: LogisticFit, matrix: np.ndarray, sample: Sample, offset: Any = 0
) -> np.ndarray:
    """Return the coefficients' covariance: the model's own, or under a design the sandwich."""
    if not fit.converged:
        return np.full_like(fit.information, np.nan)
    inverse = np.linalg.inv(fit.information)
    if sample.is_independent:
        return inverse
    residuals = sample.is_case - special.expit(fit.coefficients @ matrix + offset)
    return sample.covariance(inverse @ matrix * (sample.final_weight * residuals))


def log_likelihood(log_odds: np.ndarray, n_cases: int, weight: np.ndarray) -> float:
    """Return the log likelihood, given the subjects' log odds with the cases first."""
    against = np.concatenate([-log_odds[:n_cases], log_odds[n_cases:]])
    return -float(weight @ np.logaddexp(0, against))


def with_intercept(terms: np.ndarray) -> np.ndarray:
    """Put a row of ones above the terms."""
    return np.vstack([np.ones(terms.shape[1]), terms])


def risk_sets(sample: Sample) -> RiskSets:
    """Return the risk sets of the event, over the whole follow-up."""
    follow_up = sample.design.follow_up
    assert follow_up is not None
    return RiskSets.of(follow_up.time, follow_up.event, sample.weight)


@dataclass(frozen=True, eq=False)
class CoxFit:
    """Log hazard ratios of standardised terms. They are NaN if the likelihood has no maximum.

    The fit uses all of the follow-up, whatever the horizon. A competing event counts as censoring,
    which makes the hazards cause-specific.
    """

    model: CoxModel
    sample: Sample

    loglik = Forwarded[float]("model.loglik")

    @classmethod
    def of(cls, terms: np.ndarray, sample: Sample, sets: Any) -> "CoxFit":
        """Fit terms, a row each."""
        return cls(CoxModel(sets, terms.take(sets.order, axis=-1)).fitted(), sample)

    @property
    def coefficients(self) -> np.ndarray:
        return self.model.coefficients * (1 if self.model.converged else np.nan)

    @property
    def df(self) -> float:
        if not self.sample.is_complex:
            return math.inf
        return few if (few := self.sample.effective_df) < FEW_DF else self.sample.df

    def _by_row(self, residuals: np.ndarray) -> np.ndarray:
        sets, weighted = self.model.sets, np.zeros((len(residuals), self.sample.size))
        weighted[:, sets.order] = residuals * sets.weight
        return weighted

    @cached_property
    def influences(self) -> np.ndarray:
        """Each row's influence on each coefficient."""
        return np.linalg.solve(self.model.information, self._by_row(self.model.score_residuals()))

    @cached_property
    def se(self) -> np.ndarray:
        if not self.model.converged:
            return self.coefficients
        if self.sample.is_complex:
            return np.sqrt(self.sample.sandwich(self.influences))
        return np.sqrt(np.diag(np.linalg.inv(self.model.information)))

    @property
    def notes(self) -> tuple[Note, ...]:
        return () if self.model.converged else (Note("monotone_likelihood"),)

    def ratio(self, per: float, level: float, less: float = 0) -> Estimate:
        """Return the first term's hazard ratio ``per`` so much of it, its logarithm ``less`` some.

        Its ``se`` is that of the logarithm.
        """
        se = float(self.se[0] * per)
        logarithm = wald((self.coefficients[0] - less) * per, se, widened(level, self.df))
        with np.errstate(over="ignore"):
            return Estimate(np.exp(logarithm), np.exp(logarithm.ci), se)

    def trend_test(self) -> tuple[float, float]:
        """Return the chi-square and p-value for a single term's effect changing with time.

        It is Grambsch and Therneau's score test, on the Kaplan-Meier scale of time.
        """
        model, sets = self.model, self.model.sets
        if not model.converged:
            return math.nan, math.nan
        term, mean, events = model.terms[0], model.means[0], sets.events
        squares = model.hazard * sets.at_risk(term**2, sets.weight * model.risk)
        spread = squares - sets.event_weight * mean**2
        trend = 1 - np.r_[sets.survival()[1:], 1][sets.tie]
        trend -= trend @ spread / spread.sum()
        score = float(trend @ ((sets.weight * term)[events] - sets.event_weight * mean))
        variance = float(trend**2 @ spread)
        if self.sample.is_complex:
            variance = float(self.sample.sandwich(self._by_row(model.score_residuals(trend)))[0])
        if not variance > 1e-12:  # all events are at one time
            return math.nan, math.nan
        chi2 = score**2 / variance
        return chi2, student_p(math.sqrt(chi2), self.df) if self.df < math.inf else chi2_p(chi2, 1)
