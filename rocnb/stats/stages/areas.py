"""Areas and volumes from one ranking: each is a sum over the distinct values, never over rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from rocnb.kernels.ranking import levels_of
from rocnb.stats.core.intervals import proportion, student_p, two_sided_p, wald
from rocnb.stats.core.models import ClassSample
from rocnb.stats.core.results import Estimate

INTERVALS = ("envelope", "delong", "wald", "logit")


def below(shares: np.ndarray) -> np.ndarray:
    """Return the share that lies before each place of the last axis, with a tie counted half."""
    return shares.cumsum(axis=-1) - shares / 2


def beyond(shares: np.ndarray) -> np.ndarray:
    """Return the share that lies after each place of the last axis."""
    return shares.sum(axis=-1, keepdims=True) - shares.cumsum(axis=-1)


@dataclass(frozen=True, eq=False)
class ClassRanking:
    """A marker's distinct ``values``, least suspicious first, and each row's ``place`` in them."""

    sample: ClassSample
    values: np.ndarray
    place: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, sample: ClassSample) -> "ClassRanking":
        """Rank a value per row of the sample, taking higher ones as more suspicious."""
        place = levels_of(-values).astype(np.intp)
        distinct = np.empty(place.max(initial=-1) + 1)
        distinct[place] = values + 0.0
        return cls(sample, distinct, place)

    def flipped(self) -> "ClassRanking":
        """Return the ranking from the other end."""
        return ClassRanking(self.sample, self.values[::-1], self.values.size - 1 - self.place)

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of each class (rows) at each value."""
        shape = self.sample.n_classes, self.values.size
        cells = self.sample.classes.astype(np.intp) * shape[1] + self.place
        return np.bincount(cells, self.sample.final_weight, shape[0] * shape[1]).reshape(shape)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.weights / self.weights.sum(axis=1, keepdims=True)

    @cached_property
    def wins(self) -> np.ndarray:
        """At [i, j], the AUC of class j as cases against class i as controls."""
        return np.clip(below(self.shares) @ self.shares.T, 0, 1)

    def influence(self, scores: np.ndarray) -> np.ndarray:
        """Return the rows' influences on a mean over tuples that take a row from each class.

        ``scores`` holds, for each class and value, the mean of the tuples with such a row.
        """
        sample = self.sample
        centred = scores - np.einsum("kv,kv->k", scores, self.shares)[:, None]
        centred /= self.weights.sum(axis=1, keepdims=True)
        return centred[sample.classes, self.place] * sample.final_weight

    def mean_of_wins(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Return a weighted sum of `wins`, and its influences."""
        scores = (weights.T - weights) @ below(self.shares)
        return float((weights * self.wins).sum()), self.influence(scores)

    def volume(self) -> tuple[float, np.ndarray]:
        """Return the share of triples that are in order, and its influences.

        A triple counts a half if two neighbours tie, and a sixth if all three do.
        """
        first, middle, last = self.shares
        before, after = below(first), beyond(last) + last / 2
        through = middle * before
        scores = np.array(
            [
                beyond(middle * after) + middle * (after / 2 - last / 12),
                before * after - first * last / 12,
                through.cumsum() - through + middle * (before / 2 - first / 12),
            ]
        )
        return min(max(float(middle @ scores[1]), 0.0), 1.0), self.influence(scores)


def with_interval(
    value: float, influence: np.ndarray, sample: ClassSample, level: float, method: str
) -> Estimate:
    """Return a share of tuples with one of the INTERVALS.

    The envelope is the logit interval, but no narrower than Wilson's for as many subjects: near 0
    and 1 the variance is underestimated, or is nothing at all.
    """
    if min(sample.group_units) < 2:
        return Estimate(value)
    se = math.sqrt(sample.variance(influence))
    if method in ("delong", "wald"):
        return Estimate(value, np.clip(wald(value, se, level).ci, 0, 1), se)
    if not (0 < value < 1 and se):
        size = min(sample.even_size(rows, of_clusters=True) for rows in sample.groups)
        return Estimate(value, proportion(value * size, size, level).ci, se)
    half = special.stdtrit(sample.df, 0.5 + level / 2) * se / (value * (1 - value))
    low, high = special.expit(special.logit(value) + np.array([-half, half]))
    if method == "envelope":
        size = sum(map(sample.even_size, sample.groups))
        wilson = proportion(value * size, size, level)
        low, high = min(low, wilson.low), max(high, wilson.high)
    return Estimate(value, (low, high), se)


def p_against_half(auc: Estimate, sample: ClassSample, method: str) -> float:
    """Return the two-sided p-value for a mean AUC of 0.5 that inverts `with_interval`."""
    if not auc.se > 0:
        return math.nan
    if method in ("delong", "wald"):
        return float(two_sided_p((auc - 0.5) / auc.se))
    logit = student_p(special.logit(auc) * auc * (1 - auc) / auc.se, sample.df)
    size = sum(map(sample.even_size, sample.groups))
    wilson = float(two_sided_p((2 * auc - 1) * math.sqrt(size)))
    return max(logit, wilson) if method == "envelope" else logit
