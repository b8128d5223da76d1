"""What comparisons share: pairing the curves' rows, and tabulating every pair."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rocnb.columns.outcome import require_both_groups
from rocnb.errors import EmptyGroupError, refusal
from rocnb.names import distinct
from rocnb.notes import Note
from rocnb.reading.frames import index_order
from rocnb.stats.core.counts import Counts, count_outcome, variances_of_differences
from rocnb.stats.core.intervals import holm, sum_of_squares
from rocnb.stats.core.results import Result, frame_of
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.roc_curve import RocCurve


def share_clusters(curves: Sequence[RocCurve]) -> bool:
    """Tell whether curves are of subgroups of one clustered study, and so not independent."""
    design = curves[0].outcome.design
    return bool(curves[0].n_clusters) and all(curve.outcome.design is design for curve in curves)


def subgroup_deviations(curves: Sequence[RocCurve], influences: Iterable[np.ndarray]) -> np.ndarray:
    """Return a row of `Sample.deviations` for an estimate from each of those subgroups."""
    present = ~np.isnan([curve.marker.values for curve in curves])
    used = present.any(axis=0)
    padded = np.zeros((len(curves), np.count_nonzero(used)))
    for row, rows, curve, influence in zip(
        padded, present[:, used], curves, influences, strict=True
    ):
        row[rows] = curve.sample.with_censoring_term(influence)
    return Sample.of(curves[0].outcome, used).deviations(padded)


def unpaired_variances(curves: Sequence[RocCurve]) -> np.ndarray:
    """Return the variance of each pair's difference, for curves of different rows."""
    variances = np.array([curve.counts.variance for curve in curves])
    if not (share_clusters(curves) and np.isfinite(variances).all()):
        return variances + variances[:, None]
    deviations = subgroup_deviations(curves, (curve.counts.influence for curve in curves))
    # Each curve keeps its own variance, which allows for its own number of clusters.
    together = sum_of_squares(deviations)
    scales = np.sqrt(variances / np.where(together, together, 1))
    return variances_of_differences(deviations * scales[:, None])


def _in_order_of(first: RocCurve, curve: RocCurve) -> tuple[Any, np.ndarray]:
    """Return where a curve has each of the first curve's rows, and its values in that order.

    The first is None where they stand in the same order.
    """
    order = None
    values, is_case = curve.marker.values, curve.outcome.is_case
    if first.index is not None and curve.index is not None and not curve.index.equals(first.index):
        order = index_order(first.index, curve.index, first.name, curve.name)
        values, is_case = np.where(order < 0, np.nan, values[order]), is_case[order]
    if values.size == first.marker.values.size:
        differing = np.flatnonzero(is_case != first.outcome.is_case)
        if (np.isnan(values[differing]) | np.isnan(first.marker.values[differing])).all():
            return order, values
    raise refusal("not_the_same_rows", first=first, curve=curve)


def _have_one_design(a: Sample, b: Sample) -> bool:
    """Tell whether two samples of the same rows have the same design."""
    first, second = (replace(sample, markers=None).final_weight for sample in (a, b))
    alike = all(map(np.array_equal, (a.role, a.cluster, a.stratum), (b.role, b.cluster, b.stratum)))
    return alike and np.allclose(first / first.sum(), second / second.sum(), atol=0)


def shared_rows(curves: Sequence[RocCurve]) -> tuple[list[Counts], int]:
    """Rank curves on the rows that they all have; also return how many subjects that drops.

    They are paired by index label, or else by position. Their outcomes and designs must agree.
    """
    first, shared = curves[0], []
    orders, values = zip(*(_in_order_of(first, curve) for curve in curves), strict=True)
    keep = ~np.logical_or.reduce([np.isnan(scores) for scores in values])
    kept, n1 = (int(np.count_nonzero(rows)) for rows in (keep, keep & first.outcome.is_case))
    require_both_groups(n1, kept - n1, first.outcome.name, " and ".join(c.name for c in curves))
    for curve, order in zip(curves, orders, strict=True):
        counts = curve.counts
        if order is not None or kept < curve.n_rows:
            rows = keep if order is None else order[keep]
            marker = replace(curve.marker, values=curve.marker.values[rows])
            counts = count_outcome(curve.outcome.subset(rows), marker, curve.direction)
            counts = replace(counts, auto=curve.counts.auto)
        shared.append(counts)
        same = curve.outcome.design is first.outcome.design
        if not (same or _have_one_design(counts.sample, shared[0].sample)):
            raise refusal("designs_differ", first=first, curve=curve)
    return shared, first.outcome.tally(~keep)


@dataclass(frozen=True, repr=False, kw_only=True)
class PairComparison(Result):
    """What any comparison of two markers or tests has: their names, a method, and its subjects."""

    names: tuple[str, str]
    method: str
    n_cases: int
    n_controls: int
    notes: tuple[Note, ...]

    _heading = "{self.names[0]} minus {self.names[1]} ({self.method})"


def compared(names: tuple, method: str, samples: Sequence[Any], notes: Iterable[Note]) -> Any:
    """Return the fields of a `PairComparison`, given the one or two samples that it rests on."""
    sizes = {n: sum(getattr(sample, n) for sample in samples) for n in ("n_cases", "n_controls")}
    return {"names": names, "method": method, **sizes, "notes": tuple(notes)}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ComparisonTable(Result):
    """Several comparisons, with Holm-adjusted p-values.

    Attributes
    ----------
    table : pandas.DataFrame
    methods : tuple of str
        The names of the statistical tests that were used.
    """

    table: pd.DataFrame
    methods: tuple[str, ...]
    notes: tuple[Note, ...] = ()

    _shown, _recorded = "table", "methods rows=table"

    def _title(self) -> str:
        return super()._title() or f"Comparisons ({', '.join(self.methods) or 'none'})"


def holm_by_rate(table: pd.DataFrame) -> Any:
    """Adjust a table's p-values; those of sensitivities and of specificities each on their own."""
    families = table["rate"] if "rate" in table else np.zeros(len(table))
    return table.groupby(families)["p_value"].transform(lambda p: holm(p.to_numpy(float)))


def over_pairs(
    names: Sequence[str],
    compare_pair: Callable[[int, int], Any],
    columns: str,
    empty: Sequence[dict] = (),
) -> ComparisonTable:
    """Tabulate each pair's comparison, given their positions, with Holm's adjustment.

    A pair that gives None is left out. One that shares no case or no control gets a note, and the
    ``empty`` rows.
    """
    rows, methods, notes = [], [], []
    for a, b in combinations(range(len(names)), 2):
        about = {"a": names[a], "b": names[b]}
        try:
            pair = compare_pair(a, b)
        except EmptyGroupError:
            notes.append(Note("not_compared", marker=names[a], other=names[b]))
            rows += [row | about for row in empty]
            continue
        if pair is not None:
            records = pair.rows() if hasattr(pair, "rows") else [pair.record()]
            rows += [row | about for row in records]
            methods.append(pair.method)
            notes += [note for note in pair.notes if note.code != "shared_rows"]
    table = frame_of(rows).reindex(columns=["a", "b", *columns.split(), "p_value"])
    table["p_holm"] = holm_by_rate(table)
    return ComparisonTable(table=table, methods=distinct(methods), notes=distinct(notes))
