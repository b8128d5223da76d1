"""Compare tests at their thresholds with each other, and tests or markers between subgroups."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from rocnb.errors import refusal
from rocnb.names import distinct
from rocnb.notes import Note
from rocnb.stats.comparisons import pairing
from rocnb.stats.comparisons.curves import AreaEstimates
from rocnb.stats.comparisons.pairing import ComparisonTable, holm_by_rate
from rocnb.stats.core.intervals import SMALLEST_P, chi2_p, proportion, root_between, z_for
from rocnb.stats.core.results import Estimate, Interval, frame_of, record_of
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.accuracy import Accuracy, OperatingPoint
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.cutpoints.choice import Cutpoint

RATES = ("sensitivity", "specificity")


class Agreement(NamedTuple):
    """The subjects of one group, by which of two tests got them right."""

    both: float
    first_only: float
    second_only: float
    neither: float


def mcnemar(table: Agreement) -> float:
    """Return McNemar's chi-square without continuity correction; 0 if the tests never differ."""
    discordant = table.first_only + table.second_only
    return (table.first_only - table.second_only) ** 2 / discordant if discordant else 0.0


def exact_mcnemar_p(table: Agreement) -> float:
    """Return the two-sided binomial p-value of the subjects on whom the tests differ."""
    fewer, more = sorted([table.first_only, table.second_only])
    if fewer == more:
        return 1.0
    return min(max(2 * float(special.betainc(more, fewer + 1, 0.5)), SMALLEST_P), 1.0)


def tango_interval(table: Agreement, level: float) -> Interval:
    """Return Tango's score interval for the first test's share less the second's."""
    size, z = sum(table), z_for(level)

    def upper_limit(gained: float, lost: float) -> float:
        def excess(delta: float) -> float:
            # The likeliest share of "lost" among tables whose difference is delta.
            linear = (2 * size - gained + lost) * delta - gained - lost
            square = linear**2 + 8 * size * lost * delta * (1 - delta)
            share = (math.sqrt(max(square, 0)) - linear) / (4 * size)
            variance = size * max(2 * share + delta * (1 - delta), 0)
            return size * delta - (gained - lost) - z * math.sqrt(variance)

        # Just past the estimate, where even a table without variance has some.
        start = (gained - lost) / size + 1e-3 / (size + 1e3)
        return root_between(excess, start, 1) if start < 1 and excess(start) < 0 else min(start, 1)

    first, second = table.first_only, table.second_only
    return Interval(-upper_limit(second, first), upper_limit(first, second))


def newcombe_interval(first: Estimate, second: Estimate, correlation: float) -> Interval:
    """Return the interval of a difference that is put together from its two shares' own."""

    def reach(a: float, b: float) -> float:
        return math.sqrt(max(a * a + b * b - 2 * correlation * a * b, 0))

    difference = first - second
    return Interval(
        difference - reach(first - first.low, second.high - second),
        difference + reach(first.high - first, second - second.low),
    )


def homogeneity(
    shares: np.ndarray, sizes: np.ndarray, correlations: np.ndarray
) -> tuple[float, float]:
    """Return the chi-square and p-value for equal shares: Pearson's, if they are uncorrelated."""
    pooled = shares @ sizes / sizes.sum()
    contrasts = np.diff(np.eye(shares.size), axis=0)
    covariance = pooled * (1 - pooled) * correlations / np.sqrt(np.outer(sizes, sizes))
    differences = contrasts @ shares
    inverse = np.linalg.pinv(contrasts @ covariance @ contrasts.T, rtol=1e-12)
    chi2 = float(differences @ inverse @ differences)
    return chi2, chi2_p(chi2, shares.size - 1)


@dataclass(frozen=True)
class RateDifference:
    """The first test's rate less the second's.

    Attributes
    ----------
    first, second : Estimate
    difference, ci, p_value
    chi2 : float
        McNemar's statistic, or Pearson's between different subjects.
    table : Agreement or None
        For paired tests, the subjects whom both, the first only, the second only and neither got
        right.
    """

    first: Estimate
    second: Estimate
    difference: float
    ci: Interval
    p_value: float
    chi2: float
    table: Agreement | None = None

    def record(self) -> dict[str, float]:
        """Return the two rates, their difference with its limits, and the p-value."""
        figures = "difference low=ci.low high=ci.high p_value"
        return record_of(self, f"rate_a=first rate_b=second {figures}")


@dataclass(frozen=True, repr=False, kw_only=True)
class RateComparison(pairing.PairComparison):
    """Two tests at their thresholds: a `RateDifference` in ``sensitivity`` and ``specificity``."""

    sensitivity: RateDifference
    specificity: RateDifference

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each rate."""
        return pd.DataFrame([getattr(self, rate).record() for rate in RATES], list(RATES))

    def rows(self) -> list[dict[str, Any]]:
        """Return the same rows, each with its rate's name and its number of subjects."""
        sizes = zip(RATES, (self.n_cases, self.n_controls), strict=True)
        return [{"rate": rate, "n": n, **getattr(self, rate).record()} for rate, n in sizes]


def _paired_difference(
    sample: Sample, rate: str, positives: Sequence[np.ndarray], level: float
) -> RateDifference:
    among = sample.groups[RATES.index(rate)]
    a, b = (positive == (rate == "sensitivity") for positive in positives)
    cells = [among & cell for cell in (a & b, a & ~b, ~a & b, ~a & ~b)]
    observed = Agreement(*map(sample.tally, cells))
    if sample.acts_as_plain:
        table, p_value = observed, exact_mcnemar_p(observed)
    else:
        # Rao and Scott's way: the weighted table, at the size that has the design's variance.
        size = sample.precision(a.astype(float) - b, among, level).size
        weights = np.array([sample.final_weight @ cell for cell in cells])
        table = Agreement(*(weights / weights.sum() * size).tolist())
        p_value = chi2_p(mcnemar(table), 1)
    first, second = sample.share(a, among, level), sample.share(b, among, level)
    difference = (table.first_only - table.second_only) / sum(table)
    ci = tango_interval(table, level)
    return RateDifference(first, second, difference, ci, p_value, mcnemar(table), observed)


def _correlations(tests: Sequence[Accuracy], rate: str) -> np.ndarray:
    """Return the correlations of subgroups' rates, which arise where they share clusters."""
    independent, group = np.eye(len(tests)), RATES.index(rate)
    points = [test for test in tests if isinstance(test, OperatingPoint)]
    if len(points) < len(tests) or not pairing.share_clusters([point.curve for point in points]):
        return independent
    curves = [point.as_curve for point in points]
    influences = (
        c.sample.influence_on_mean(c.counts.scores, c.sample.groups[group]) for c in curves
    )
    deviations = pairing.subgroup_deviations(curves, influences)
    lengths = np.linalg.norm(deviations, axis=1)
    deviations /= np.where(lengths > 0, lengths, 1)[:, None]
    return np.where(independent, 1, deviations @ deviations.T)


def _size(test: Accuracy, rate: str) -> float:
    """Return a rate's effective sample size."""
    if test.precision is not None:
        return test.precision(rate).size
    return test.cells.cases if rate == "sensitivity" else test.cells.controls


def _unpaired_difference(a: Accuracy, b: Accuracy, rate: str, level: float) -> RateDifference:
    def at_level(test: Accuracy) -> Estimate:
        value, size = getattr(test, rate), _size(test, rate)
        return Estimate(value, proportion(value * size, size, level).ci)

    first, second, (chi2, p_value, _) = at_level(a), at_level(b), between_groups([a, b], rate)
    ci = newcombe_interval(first, second, _correlations([a, b], rate)[0, 1])
    return RateDifference(first, second, first - second, ci, p_value, chi2)


def compare_rates(a: Accuracy, b: Accuracy, *, paired: bool, level: float) -> RateComparison:
    """Compare two tests' sensitivities, and their specificities."""
    samples: list[Any] = [a, b]
    notes = []
    if not paired:
        method = between_groups([a, b], RATES[1])[2]
        differences = [_unpaired_difference(a, b, rate, level) for rate in RATES]
    elif isinstance(a, OperatingPoint) and isinstance(b, OperatingPoint):
        shared = pairing.shared_rows([a.as_curve, b.as_curve])[0]
        samples, positives = shared[:1], [results.scores == 1 for results in shared]
        sample, size = shared[0].sample.given(*positives), shared[0].n_cases + shared[0].n_controls
        if sample.size < max(a.curve.n_rows, b.curve.n_rows):
            notes.append(Note("shared_rows", marker=a.rule, other=b.rule, n=size))
        method = "exact McNemar" if sample.acts_as_plain else "design-based McNemar"
        differences = [_paired_difference(sample, rate, positives, level) for rate in RATES]
    else:
        raise refusal("tables_not_paired")
    if any(isinstance(test, Cutpoint) and not test.curve.is_yes_no for test in (a, b)):
        notes.append(Note("chosen_threshold"))
    names = (a.rule, b.rule) if a.rule != b.rule else ("first", "second")
    shared_fields = pairing.compared(names, method, samples, notes)
    return RateComparison(**shared_fields, sensitivity=differences[0], specificity=differences[1])


def between_groups(tests: Sequence[Accuracy], rate: str) -> tuple[float, float, str]:
    """Test whether a rate is the same in different subjects; return chi-square, p and a name."""
    rates = np.array([test.rates[rate == "specificity"] for test in tests])
    sizes = np.array([_size(test, rate) for test in tests])
    correlations = _correlations(tests, rate)
    chi2, p_value = homogeneity(rates, sizes, correlations)
    if any(test.estimated for test in tests) or np.count_nonzero(correlations) > len(tests):
        return chi2, p_value, "a design-based chi-square test"
    if len(tests) > 2:
        return chi2, p_value, "Pearson's chi-square test"
    from scipy.stats import fisher_exact

    table = [[t.tp, t.fn] if rate == "sensitivity" else [t.tn, t.fp] for t in tests]
    return chi2, max(float(fisher_exact(table).pvalue), SMALLEST_P), "Fisher's exact test"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SubgroupComparison(ComparisonTable):
    """Each marker's AUC by subgroup, made by `compare_subgroups`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per marker and subgroup. A subgroup whose AUC has no variance has no p-value.
    tests : pandas.DataFrame
        Per marker, the ``p_value`` for equal AUCs, and ``p_holm`` over the markers.
    lacking : tuple of str
        The subgroups in which some marker has no curve.
    """

    tests: pd.DataFrame
    lacking: tuple[str, ...]

    _heading, _recorded = "AUCs by subgroup", "rows=table"


def _over_subgroups(
    results: Mapping[tuple, Mapping[str, Any]],
    figures: Callable[..., tuple],
    test: Callable[..., tuple[float, str]],
    columns: list[str],
    is_testable: Callable[[Any], bool] = lambda result: True,
) -> tuple[pd.DataFrame, pd.DataFrame, tuple[str, ...]]:
    """Tabulate results by subgroup, and test whether they differ, with Holm's adjustment.

    The keys of ``results`` are a name, and for tests a rate too, which ``figures`` and ``test``
    are given. Returns the table, the p-values by key, and the names of the statistical tests.
    """
    p_values: list[tuple[str, str, float]] = []
    rows, methods = [], []
    for (name, *rate), subgroups in results.items():
        found = {label: result for label, result in subgroups.items() if result is not None}
        testable, p_value = list(filter(is_testable, found.values())), math.nan
        if len(testable) > 1:
            p_value, method = test(testable, *rate)
            methods.append(method)
        for label, result in found.items():
            tested = (p_value, len(p_values)) if is_testable(result) else (math.nan, -1)
            rows.append((name, label, *rate, *figures(result, *rate), *tested))
        p_values.append((name, "".join(rate), p_value))
    tests = pd.DataFrame(p_values, columns=[columns[0], "rate", "p_value"])
    tests["p_holm"] = holm_by_rate(tests)
    columns = [*columns, "low", "high", "p_value", "p_holm"]
    table = frame_of(dict(zip(columns, row, strict=True)) for row in rows).reindex(columns=columns)
    table["p_holm"] = table["p_holm"].map(tests["p_holm"])
    return table, tests, distinct(methods)


def _equal_in_subgroups(curves: Sequence[RocCurve]) -> tuple[float, str]:
    """Test the AUCs on the logit scale, where a small subgroup's variance is steadier."""
    (chi2, df), method = AreaEstimates(curves, paired=False).omnibus(logit=True), "Welch's test"
    if not df:
        return math.nan, method
    # Welch's analysis of variance, which allows for each subgroup's own degrees of freedom.
    weights = np.array([(curve.auc * (1 - curve.auc) / curve.se) ** 2 for curve in curves])
    dfs = np.array([min(curve.counts.effective_df, curve.counts.df) for curve in curves])
    welch_term, size = float(((1 - weights / weights.sum()) ** 2 / dfs).sum()), len(curves)
    statistic = chi2 / df / (1 + 2 * (size - 2) * welch_term / (size**2 - 1))
    p_value = float(special.fdtrc(df, (size**2 - 1) / (3 * welch_term), statistic))
    return max(p_value, SMALLEST_P), method


def compare_subgroups(
    curves: Mapping[str, Mapping[str, RocCurve | None]], *, level: float = 0.95
) -> SubgroupComparison:
    """Test whether each marker's AUC differs between subgroups, with Holm's adjustment.

    Parameters
    ----------
    curves : mapping
        From each marker's name to its curves by subgroup, with None where a subgroup has none.

    Returns
    -------
    SubgroupComparison

    Examples
    --------
    >>> import rocnb
    >>> adults = rocnb.load_dataset("nhanes_diabetes")
    >>> halves = adults.groupby(adults["age"] > 50)
    >>> waist = {older: rocnb.roc("diabetes", "waist", data=rows) for older, rows in halves}
    >>> len(rocnb.compare_subgroups({"waist": waist}).table)
    2
    """
    table, tests, methods = _over_subgroups(
        {(marker,): subgroups for marker, subgroups in curves.items()},
        lambda curve: (curve.n_cases, curve.n_controls, curve.auc, *curve.auc_ci(level)),
        _equal_in_subgroups,
        ["marker", "subgroup", "cases", "controls", "auc"],
        lambda curve: curve.se > 0,
    )
    lacking = distinct(label for row in curves.values() for label in row if row[label] is None)
    notes = (Note("no_curve", n=len(lacking)),) if lacking else ()
    tests = tests.set_index("marker").drop(columns="rate")
    return SubgroupComparison(
        table=table, methods=methods, tests=tests, lacking=lacking, notes=notes
    )


def compare_tests_by_subgroup(
    tests: Mapping[str, Mapping[str, Accuracy | None]],
) -> ComparisonTable:
    """Test whether each test's sensitivity and specificity differ between subgroups.

    Two subgroups are compared by Fisher's exact test, and more by Pearson's chi-square. Under a
    design, that is at the effective sizes, and allows for clusters that subgroups share.

    Parameters
    ----------
    tests : mapping
        From each test's name to its accuracy by subgroup, with None where a subgroup has none.

    Returns
    -------
    ComparisonTable
        Its table has a row per test, rate and subgroup.

    Examples
    --------
    >>> import rocnb
    >>> women = rocnb.two_by_two(tp=45, fn=5, fp=20, tn=80)
    >>> men = rocnb.two_by_two(tp=30, fn=20, fp=18, tn=82)
    >>> compared = rocnb.compare_tests_by_subgroup({"dipstick": {"women": women, "men": men}})
    >>> compared.table["p_value"].round(3).tolist()
    [0.001, 0.001, 0.857, 0.857]
    """

    def figures(test: Accuracy, rate: str) -> tuple:
        size = test.n_cases if rate == "sensitivity" else test.n_controls
        return size, float(getattr(test, rate)), *getattr(test, rate).ci

    table, _, methods = _over_subgroups(
        {(name, rate): subgroups for name, subgroups in tests.items() for rate in RATES},
        figures,
        lambda found, rate: between_groups(found, rate)[1:],
        ["test", "subgroup", "rate", "n", "estimate"],
    )
    return ComparisonTable(table=table, methods=methods)
