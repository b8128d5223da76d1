"""The rows of one analysis. Each has a weight, a cluster and a stratum, which give variances."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from rocnb.columns.design import Design
from rocnb.columns.outcome import Outcome
from rocnb.kernels.runtime import cached_property
from rocnb.kernels.weights import CASE, CONTROL
from rocnb.stats.core.censoring import Censoring, dependence_factors, depends_on, sum_by
from rocnb.stats.core.cox import RiskSets
from rocnb.stats.core.intervals import proportion, sum_of_squares, widened, z_for
from rocnb.stats.core.results import Estimate, Precision

FEW_DF = 28  # degrees of freedom below which a normal test at 5% rejects 6% or more
# A cluster dominates if it has over a fifth of a group, and four times its even share.
_DOMINANT_SHARE, _DOMINANT_RATIO = 0.2, 4


def _bessel(size: float) -> float:
    return size / (size - 1) if size > 1 else math.nan


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that all have an outcome. Plain rows have weight 1, and each is its own cluster.

    An *influence* is an estimate's derivative by the logarithm of a row's weight: for a weighted
    mean, the row's share of the weight times its distance from the mean. With follow-up,
    ``markers`` has a row for each thing on which the chance of being censored may depend. A stack
    of such tables gives weights and variances for each, which is how many markers are screened.

    Examples
    --------
    >>> sample = Sample(np.array([True, True, False, False]), Design(weight=np.array([3, 1, 1, 1])))
    >>> float(sample.share(np.array([True, False, True, False]), sample.is_case))
    0.75
    """

    is_case: np.ndarray
    design: Design = field(default_factory=Design)
    markers: np.ndarray | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, outcome: Outcome, rows: Any = None) -> "Sample":
        """Return some rows of an outcome, by mask or position; by default all that are known."""
        whole = cls(outcome.is_case, outcome.design or Design())
        rows = outcome.known if rows is None else rows
        return whole if rows is None else whole.take(rows)

    def take(self, rows: Any) -> "Sample":
        """Return some of the rows, as a sample with a censoring curve of its own."""
        markers = None if self.markers is None else self.markers[:, rows]
        return Sample(self.is_case[rows], self.design.take(rows), markers=markers)

    def given(self, *markers: np.ndarray) -> "Sample":
        """Return the sample with its censoring allowed to depend on these values of its rows."""
        if self._censoring_method == "marginal":
            return self
        sample = replace(self, markers=np.stack(markers, axis=-2, dtype=float))
        # Sorting the times is most of the work, and is the same for every marker.
        vars(sample).update(censoring=self.censoring, _censoring_sets=self._censoring_sets)
        return sample

    @property
    def size(self) -> int:
        return self.is_case.size

    @cached_property
    def is_control(self) -> np.ndarray:
        return self.design.follow_up.is_control if self.design.follow_up else ~self.is_case

    @cached_property
    def weight(self) -> np.ndarray:
        """Each row's sampling weight times its count."""
        weight = np.ones(self.size) if self.design.weight is None else self.design.weight
        copies = self.design.count
        return np.asarray(weight if copies is None else weight * copies, float)

    @cached_property
    def role(self) -> np.ndarray:
        """CASE, CONTROL, or 0 for a row that has no weight."""
        role = self.is_case * np.uint8(CASE) + self.is_control * np.uint8(CONTROL)
        return role * (self.weight > 0)

    @property
    def roles(self) -> tuple[int, ...]:
        """The role of each group: a bit of its own."""
        return CASE, CONTROL

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """For each of the `roles`, a mask of its rows."""
        return [self.role == role for role in self.roles]

    @cached_property
    def group_sizes(self) -> tuple[Any, ...]:
        """The subjects of each group."""
        return tuple(map(self.tally, self.groups))

    @cached_property
    def censoring(self) -> Censoring | None:
        follow_up = self.design.follow_up
        return Censoring.of(follow_up) if follow_up else None

    @cached_property
    def _censoring_sets(self) -> RiskSets:
        assert self.censoring is not None
        return self.censoring.risk_sets(self.weight)

    @cached_property
    def _censoring_method(self) -> str:
        follow_up = self.design.follow_up
        return follow_up.censoring if follow_up and follow_up.is_censored.any() else "marginal"

    def censoring_depends_on(self, levels: np.ndarray) -> Any:
        """Tell for each marker, as from `levels_of`, whether `given` would change the weights."""
        if self._censoring_method != "auto":
            return self._censoring_method == "conditional"
        return depends_on(self._censoring_sets, levels, self.weight)

    @cached_property
    def censoring_factors(self) -> np.ndarray | None:
        """Each row's weight over Kaplan and Meier's, if censoring depends on the ``markers``."""
        if self.markers is None:
            return None
        always = self._censoring_method == "conditional"
        return dependence_factors(self._censoring_sets, self.markers, self.weight, always=always)

    @cached_property
    def final_weight(self) -> np.ndarray:
        """Each row's `weight`, over its chance of not being censored. All estimates use this."""
        if self.censoring is None:
            return self.weight
        weight = self.weight[None].copy()
        self.censoring.weigh(weight, np.sign(self.role, dtype=float))
        return weight[0] if self.censoring_factors is None else weight[0] * self.censoring_factors

    @cached_property
    def cluster(self) -> np.ndarray:
        """The number of each row's cluster. Where none is stated, each row is a cluster of one."""
        cluster = self.design.cluster
        return np.arange(self.size) if cluster is None else pd.factorize(cluster)[0]

    @cached_property
    def n_clusters(self) -> int:
        return self.size if self.design.cluster is None else int(self.cluster.max(initial=-1)) + 1

    @cached_property
    def is_clustered(self) -> bool:
        """Whether some cluster has several subjects."""
        return self.design.cluster is not None and self.n_clusters < self.tally()

    @cached_property
    def copies(self) -> np.ndarray:
        """The frequency of each cluster: 1, or the count of a row of independent subjects."""
        if self.design.count is None or self.design.cluster is not None:
            return np.ones(self.n_clusters, np.int64)
        return self.design.count

    @cached_property
    def stratum(self) -> np.ndarray:
        """The number of each row's stratum."""
        stratum = self.design.stratum
        return np.zeros(self.size, np.intp) if stratum is None else pd.factorize(stratum)[0]

    @cached_property
    def cluster_stratum(self) -> np.ndarray:
        """The number of each cluster's stratum."""
        strata = np.empty(self.n_clusters, np.intp)
        strata[self.cluster] = self.stratum
        return strata

    @cached_property
    def cluster_roles(self) -> np.ndarray:
        """For each cluster, the sum of the `roles` that its rows have."""
        return np.array(self.roles) @ (self.by_cluster(np.array(self.groups)) > 0)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether there are sampling weights that differ."""
        return self.design.weight is not None and bool((self.design.weight != 1).any())

    @property
    def is_complex(self) -> bool:
        """Whether there are clusters, weights or strata, so that rows are not exchangeable."""
        return self.is_clustered or self.is_weighted or self.design.stratum is not None

    @property
    def implied_prevalence(self) -> str | None:
        """``"sample"`` for a cohort that was followed, unless some of it is in neither group."""
        follow_up = self.design.follow_up
        if not follow_up or (follow_up.controls == "event_free" and follow_up.had_competing.any()):
            return None
        return "sample"

    @property
    def groups_are_fixed(self) -> bool:
        """Whether cases and controls count as separate samples, as DeLong and Obuchowski do."""
        design = self.design
        return not self.is_weighted and design.stratum is None and design.follow_up is None

    @property
    def is_plain(self) -> bool:
        """Whether no design is stated."""
        design = self.design
        unweighted = self.groups_are_fixed and design.count is None
        return unweighted and design.cluster is None and not design.covariates

    @cached_property
    def acts_as_plain(self) -> bool:
        """Whether the subjects are independent and alike in weight, whatever design is stated."""
        follow_up = self.design.follow_up
        censored = follow_up is not None and follow_up.is_censored.any()
        return not (censored or self.is_complex or self.design.covariates)

    @cached_property
    def is_independent(self) -> bool:
        """Whether each row is one such subject, so that likelihoods hold."""
        return self.acts_as_plain and bool((self.final_weight == 1).all())

    def tally(self, rows: np.ndarray | None = None) -> int:
        """Return how many subjects the rows in a mask, or all, stand for."""
        return self.design.tally(np.ones(self.size, bool) if rows is None else rows)

    def per_subject(self, rows: np.ndarray) -> np.ndarray | None:
        """Return some rows' weights, scaled to add up to their subjects; None if plain."""
        if self.is_plain:
            return None
        return self.final_weight[rows] * (self.tally(rows) / self.final_weight[rows].sum())

    def share_of_cases(self, rows: Any = slice(None)) -> float:
        """Return the cases' share of the weight, in all rows or in some."""
        weight = self.final_weight[rows]
        return float(weight[self.is_case[rows]].sum() / weight.sum())

    def by_cluster(self, values: np.ndarray) -> np.ndarray:
        """Add up the last axis by cluster."""
        if self.design.cluster is None:
            return values
        return sum_by(self.cluster, self.n_clusters, values)

    def clusters_among(self, rows: np.ndarray) -> int:
        """Return how many independent clusters hold the rows in a mask."""
        if self.design.cluster is None:
            return self.tally(rows)
        return int(np.count_nonzero(self.by_cluster(rows)))

    @cached_property
    def group_units(self) -> tuple[Any, ...]:
        """The clusters that hold each group: cases, and then controls."""
        return tuple(map(self.clusters_among, self.groups))

    @cached_property
    def df(self) -> int:
        """The degrees of freedom of a variance: clusters less strata, or less the groups."""
        strata = len(self.roles) if self.groups_are_fixed else int(self.stratum.max(initial=0)) + 1
        return max(int(self.copies.sum()) - strata, 1)

    def widened(self, level: float) -> float:
        """Return the level at which a normal interval is as wide as the design needs."""
        return level if self.is_independent else widened(level, self.df)

    def with_censoring_term(self, influences: np.ndarray) -> np.ndarray:
        """Return influences that allow for the censoring curve's being estimated."""
        return self.censoring.completed(self.weight, influences) if self.censoring else influences

    @cached_property
    def _cluster_shares(self) -> np.ndarray:
        """Each cluster's share of the weight of each group, a row per group."""
        weights = self.by_cluster(self.final_weight[..., None, :] * np.array(self.groups))
        totals = weights.sum(axis=-1, keepdims=True)
        return weights / np.where(totals > 0, totals, 1) / np.maximum(self.copies, 1)

    @cached_property
    def effective_df(self) -> float:
        """The degrees of freedom of a comparison of the groups: few if few clusters carry either.

        They are Welch and Satterthwaite's, at the groups' effective numbers of clusters.
        """
        spreads = self._cluster_shares**2 @ self.copies
        by_group = spreads.sum() ** 2 / (spreads**3 / np.maximum(1 - spreads, 1e-9)).sum()
        overall = 1 / (self._cluster_shares.mean(axis=0) ** 2 @ self.copies) - 1
        return max(float(min(by_group, overall, self.df)), 1.0)

    @cached_property
    def _dominance(self) -> np.ndarray | None:
        """What each row's influence is multiplied by, if some cluster dominates a group.

        Such a cluster draws the estimate to itself, and so hides its own distance from the truth.
        """
        if not (self.is_clustered or self.is_weighted):
            return None
        even = 1 / np.maximum(self.group_units, 1)[:, None]
        least = np.maximum(_DOMINANT_SHARE, _DOMINANT_RATIO * even)
        shares = np.where(self._cluster_shares > least, self._cluster_shares, 0).max(axis=-2)
        return 1 / (1 - shares[..., self.cluster].clip(0, 0.999)) if shares.any() else None

    @cached_property
    def _strata_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """The clusters in each stratum, and for each cluster the root of Bessel's correction."""
        sizes = np.bincount(self.cluster_stratum, self.copies)
        factors = sizes.clip(1) / (sizes - 1).clip(1)
        return sizes, np.sqrt(factors[self.cluster_stratum] / self.copies.clip(1))

    def deviations(self, influences: np.ndarray) -> np.ndarray:
        """Turn complete influences into terms whose squares add up to the variance."""
        if self._dominance is not None:
            influences = influences * self._dominance
        if not self.groups_are_fixed:
            totals, (sizes, scale) = self.by_cluster(influences), self._strata_scale
            # Where only one cluster of a stratum has rows here, the others have totals of zero.
            means = sum_by(self.cluster_stratum, sizes.size, totals) * (sizes > 1) / sizes.clip(1)
            means = means.take(self.cluster_stratum, axis=-1) if sizes.size > 1 else means
            centred = totals - (means if self.design.count is None else means * self.copies)
            return np.multiply(centred, scale, out=centred)
        of_groups = list(map(_bessel, self.group_units))
        if self.design.cluster is None:
            return influences * np.sqrt(np.select(self.groups, of_groups) / self.copies.clip(1))
        # Obuchowski's formula, rearranged as a sum of squares.
        of_all = _bessel(self.clusters_among(self.role > 0))
        parts = [self.by_cluster(influences * rows) for rows in self.groups]
        apart = [part * np.sqrt(f - of_all) for part, f in zip(parts, of_groups, strict=True)]
        return np.concatenate([*apart, sum(parts) * np.sqrt(of_all)], axis=-1)

    def variance(self, influences: np.ndarray) -> Any:
        """Return the variance of each estimate; the last axis holds the rows' influences on it."""
        return sum_of_squares(self.deviations(self.with_censoring_term(influences)))

    def covariance(self, influences: np.ndarray) -> np.ndarray:
        """Return the covariance matrix of several estimates, given a row of influences for each."""
        deviations = self.deviations(self.with_censoring_term(influences))
        return deviations @ deviations.T

    def sandwich(self, influences: np.ndarray) -> Any:
        """Return the sum of squared influences by cluster, as R does; with strata, a survey's."""
        clusters = int(self.copies.sum())
        if clusters < 2:
            return np.full(influences.shape[:-1], math.nan)
        variance = sum_of_squares(self.deviations(influences))
        return variance * (clusters - 1) / clusters if self.design.stratum is None else variance

    def even_size(self, rows: np.ndarray, *, of_clusters: bool = False) -> Any:
        """Return Kish's effective number of subjects, or of clusters, for the rows in a mask."""
        weight, copies = self.final_weight * rows, self.design.count
        if of_clusters:
            weight, copies = self.by_cluster(weight), self.copies
        each = weight if copies is None else weight / np.maximum(copies, 1)
        return weight.sum(axis=-1) ** 2 / np.einsum("...i,...i", weight, each)

    @cached_property
    def even_clusters(self) -> list[Any]:
        """Each group's effective number of clusters."""
        return [self.even_size(rows, of_clusters=True) for rows in self.groups]

    def influence_on_mean(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return the rows' influences on the weighted mean of ``values`` in a mask."""
        weight = self.final_weight * among
        total = weight.sum()
        return weight / total * (values - (weight * values).sum() / total)

    def precision(self, hits: np.ndarray, among: np.ndarray, level: float) -> Precision:
        """Return the precision of the weighted share of ``among`` that ``hits`` make up.

        ``hits`` may also be -1, 0 or 1, for the difference between two such shares.
        """
        weight = self.final_weight * among
        if not weight.any():
            return Precision(math.nan, 0)
        influence = self.influence_on_mean(hits, among)
        variance = float(self.variance(influence))
        if variance > 0:
            of_one_row = float((influence * hits).sum())
            size = min(of_one_row / variance, self.even_size(among))
        else:
            size = self.even_size(among, of_clusters=True)  # as if a cluster's rows were all alike
        if self.is_clustered and variance > 0:
            # Korn and Graubard's allowance for a variance that rests on few clusters.
            df: float = max(min(self.df, self.clusters_among(weight > 0) - 1), 1)
            if self._dominance is not None:
                df = min(df, self.effective_df)
            size *= (z_for(level) / z_for(widened(level, df))) ** 2
        return Precision(math.sqrt(variance), size)

    def share(self, hits: np.ndarray, among: np.ndarray, level: float = 0.95) -> Estimate:
        """Return the weighted share of ``among`` that ``hits`` make up, with Wilson's interval."""
        weight = self.final_weight * among
        found, total = float((weight * hits).sum()), float(weight.sum())
        if self.acts_as_plain or not total:
            return proportion(found, total, level)
        se, size = self.precision(hits, among, level)
        return Estimate(found / total, proportion(found / total * size, size, level).ci, se)
