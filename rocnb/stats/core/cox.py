"""Risk sets, and Cox's partial likelihood on them.

Terms have a row each and a column per subject. Any axes before those hold separate models.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rocnb.kernels.arithmetic import cross_products
from rocnb.kernels.ranking import descending_order
from rocnb.kernels.runtime import as_rows, cached_property
from rocnb.kernels.survival import sum_at_risk, sum_while_at_risk

_MOST_STEPS, _MOST_HALVINGS = 30, 30
_TOLERANCE = 1e-5  # of the last step, which leaves an error of about its square


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Subjects in order of time, latest first. ``order`` has their places among the rows."""

    order: np.ndarray
    time: np.ndarray
    event: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, weight: np.ndarray) -> "RiskSets":
        """Sort the rows once, with each time's events last. Those without weight are left out."""
        time, order = descending_order(np.where(weight > 0, time, np.nan))
        place = np.cumsum(np.diff(time, prepend=time[:1]) != 0)
        order = order[np.argsort(2 * place + event[order], kind="stable")]
        return cls(order, time, event[order], weight[order])

    @cached_property
    def events(self) -> np.ndarray:
        """The places of the events. Figures that are given for each event come in this order."""
        return np.flatnonzero(self.event)

    @cached_property
    def n_events(self) -> float:
        """The weight of the events."""
        return float(self.weight[self.events].sum())

    @cached_property
    def tie(self) -> np.ndarray:
        """For each event, the number of its time among the times of events."""
        times = self.time[self.events]
        return np.cumsum(np.diff(times, prepend=times[:1]) != 0)

    @cached_property
    def _efron(self) -> tuple[np.ndarray, ...]:
        sizes = np.bincount(self.tie)
        first, size = self.events[sizes.cumsum() - sizes][self.tie], sizes[self.tie]
        return (
            first.astype(np.uint32),
            (first + size).astype(np.uint32),
            (self.events - first) / size,
        )

    def mean_over_ties(self, values: np.ndarray) -> np.ndarray:
        """Replace each event's value by the mean of those at its time."""
        return (np.bincount(self.tie, values) / np.bincount(self.tie))[self.tie]

    @cached_property
    def event_weight(self) -> np.ndarray:
        """What each event counts for under Efron's rule."""
        return self.mean_over_ties(self.weight[self.events])

    def at_risk(self, values: np.ndarray, risk: np.ndarray) -> np.ndarray:
        """Add up values times their model's risks over each event's risk set, by Efron's rule."""
        sums = np.empty((*values.shape[:-1], self.events.size))
        running = np.zeros(self.time.size + 1)
        sum_at_risk(self._efron, as_rows(values), as_rows(risk), running, as_rows(sums))
        return sums

    def accumulated(self, steps: np.ndarray) -> np.ndarray:
        """Return each subject's sum of the events' ``steps`` while it was at risk."""
        totals = np.zeros((*steps.shape[:-1], self.time.size))
        sum_while_at_risk(self._efron, as_rows(steps), as_rows(totals))
        return totals

    def by_time(self, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weight of the events at each of their times, and the weight at risk then."""
        last = self.events[np.bincount(self.tie).cumsum() - 1]
        return np.bincount(self.tie, weight[self.events]), weight.cumsum()[last]

    def survival(self) -> np.ndarray:
        """Return the Kaplan-Meier estimate just after each time of an event, latest first."""
        return np.cumprod(1 - np.divide(*self.by_time(self.weight))[::-1])[::-1]


class CoxModel:
    """Cox's partial likelihood at some ``coefficients``, with its score and information.

    At each event it has the step of the baseline ``hazard``, and the terms' ``means`` among those
    at risk. Each subject has a relative ``risk``, and an ``expected`` number of events.
    """

    converged = False

    @np.errstate(all="ignore")  # a step may overshoot so far that risks vanish
    def __init__(self, sets: RiskSets, terms: np.ndarray, coefficients: Any = 0.0) -> None:
        coefficients = np.zeros(terms.shape[:-1]) + coefficients
        self.sets, self.terms, self.coefficients = sets, terms, coefficients
        log_risk = np.zeros(sets.order.size)  # which all the models of a stack then share
        if coefficients.any():
            log_risk = np.einsum("...t,...ti->...i", coefficients, terms)
        log_risk -= log_risk.max(axis=-1, keepdims=True)
        self.risk = np.exp(log_risk)
        self._total = total = sets.at_risk(self.risk, sets.weight)
        self.hazard = sets.event_weight / total
        self.expected = self.risk * sets.accumulated(self.hazard)
        observed = log_risk.take(sets.events, axis=-1) * sets.weight[sets.events]
        self.loglik = (observed - sets.event_weight * np.log(total)).sum(axis=-1)

    @cached_property
    def means(self) -> np.ndarray:
        sums = self.sets.at_risk(self.terms, self.sets.weight * self.risk)
        return np.divide(sums, self._total[..., None, :], out=sums)

    @cached_property
    def score(self) -> np.ndarray:
        residuals = self.sets.weight * (self.sets.event - self.expected)
        return np.einsum("...ti,...i->...t", self.terms, residuals)

    @cached_property
    def information(self) -> np.ndarray:
        squares = cross_products(self.terms, self.sets.weight * self.expected)
        return squares - cross_products(self.means, self.sets.event_weight)

    def fitted(self, prior: Any = 0, least_gain: float = -np.inf) -> "CoxModel":
        """Maximise the likelihood by Newton's steps, halved where they overshoot.

        ``prior`` is the precision matrix of a normal prior about zero. A step is the last if it
        gains less than ``least_gain`` in chi-square. Where no maximum exists the model is not
        ``converged``, and its likelihood is the limit.
        """

        def pull(model: CoxModel) -> np.ndarray:
            return (prior * model.coefficients[..., None, :]).sum(axis=-1)

        def objective(model: CoxModel) -> Any:
            return model.loglik - (model.coefficients * pull(model)).sum(axis=-1) / 2

        model, moving = self, np.ones(self.coefficients.shape[:-1], bool)
        for _ in range(_MOST_STEPS):
            information, slope = model.information + prior, model.score - pull(model)
            if not np.any(prior) and np.linalg.eigvalsh(np.nan_to_num(information)).min() < 1e-9:
                break
            step = np.linalg.solve(information, slope[..., None])[..., 0] * moving[..., None]
            moving = (abs(step).max(axis=-1) >= _TOLERANCE) & ((step * slope).sum(-1) > least_gain)
            least = np.where(moving, objective(model) - 1e-12 * abs(model.loglik), -np.inf)
            for _ in range(_MOST_HALVINGS):
                moved = CoxModel(self.sets, self.terms, model.coefficients + step)
                if (better := np.isfinite(moved.loglik) & (objective(moved) >= least)).all():
                    break
                step[~better] /= 2
            else:
                break
            model, moved.converged = moved, not moving.any()
            if model.converged:
                break
        return model

    def score_residuals(self, trend: Any = 1) -> np.ndarray:
        """Return each subject's part of one model's score, a row per term, before its weight.

        With a ``trend``, given at each event, it is the score of the terms times that trend.
        """
        sets, events, hazard = self.sets, self.sets.events, self.hazard * trend
        residuals = sets.accumulated(hazard * self.means) - self.terms * sets.accumulated(hazard)
        residuals *= self.risk
        for residual, term, means in zip(residuals, self.terms, self.means, strict=True):
            residual[events] += trend * (term[events] - sets.mean_over_ties(means))
        return residuals
