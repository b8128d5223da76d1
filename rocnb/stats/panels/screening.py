"""Tang's discriminatory score for every marker of a table."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import special

from rocnb.columns.arguments import DataKeywords, outcome_and_markers, takes_data
from rocnb.columns.marker import MarkerSet
from rocnb.columns.outcome import Outcome, require_both_groups
from rocnb.errors import InputError
from rocnb.kernels.ranking import levels_of
from rocnb.kernels.runtime import for_each, in_batches, in_slices, read_only
from rocnb.kernels.screening import read_keys, write_keys
from rocnb.stats.core import intervals
from rocnb.stats.core.counts import count_sample, design_aucs
from rocnb.stats.core.results import Result
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.roc_curve import build_curve
from rocnb.stats.curves.summaries import binormal_fit

_BLOCK = 300_000  # values handled at a time: in the cache, yet few turns at the GIL
_MOST_RESAMPLED = 50


def _in_blocks(work: Any, n_markers: int, n_rows: int, effort: int = 4) -> None:
    def run(share: slice) -> None:
        for part in in_batches(share, max(1, _BLOCK // n_rows)):
            work(part)

    in_slices(run, n_markers, effort * n_rows, "Screening")


def rank_markers(values: np.ndarray, is_case: np.ndarray) -> dict[str, np.ndarray]:
    """Return sizes, AUC (for higher values), DeLong's error and p, for a marker per row."""
    out, is_case = np.empty((len(values), 5)), read_only(is_case)

    def work(part: slice) -> None:
        block = read_only(values[part])
        keys, extreme = np.empty(block.shape, np.int64), np.empty(len(block), bool)
        write_keys(block, is_case, keys, extreme)
        for m in np.flatnonzero(extreme):  # its ranks will fit
            ranks = np.where(np.isnan(block[m]), np.nan, np.sort(block[m]).searchsorted(block[m]))
            write_keys(read_only(ranks[None]), is_case, keys[m : m + 1], extreme)
        keys.sort()
        read_keys(keys, np.zeros((2, is_case.size + 1), np.uint32), out[part])

    _in_blocks(work, *values.shape)
    n1, n0, wins, variance, ties = out.T
    with np.errstate(divide="ignore", invalid="ignore"):
        auc = wins / (2 * n1 * n0)
        p_value = np.where(n1 * n0, intervals.mann_whitney_p(wins, n1, n0, ties), np.nan)
    return {"n1": n1, "n0": n0, "auc": auc, "se": np.sqrt(variance), "p_value": p_value}


def _noise_score(null_se: Any, n_markers: int, quantile: float) -> Any:
    """Return a quantile of the best score among independent markers that are pure noise."""
    tail = -np.expm1(np.log(quantile) / n_markers) / 2
    return np.minimum(0.5 - special.ndtri(tail) * null_se, 1)


@dataclass(frozen=True, repr=False)
class NoiseBenchmark(Result):
    """The ``best`` score of a screen, beside what as many useless markers would reach.

    Their best score is ``typical`` at the median, and exceeds ``rare`` one time in twenty.
    ``n_discoveries`` counts the real markers whose q-value is below 0.05.
    """

    best: float
    typical: float
    rare: float
    n_markers: int
    n_discoveries: int

    _heading = "The best of {self.n_markers:,} markers, and of as many that are pure noise"
    _shown = "best typical rare"


def noise_benchmark(ranking: pd.DataFrame) -> NoiseBenchmark:
    """Tell how high the best score would be if all the markers were independent noise.

    Parameters
    ----------
    ranking : pandas.DataFrame
        The whole table of `screen`.

    Returns
    -------
    NoiseBenchmark

    Examples
    --------
    >>> import numpy as np, rocnb
    >>> noise = np.random.default_rng(1).normal(size=(40, 200))
    >>> round(rocnb.noise_benchmark(rocnb.screen(np.arange(40) % 2, noise)).typical, 2)
    0.77
    """
    if not isinstance(ranking, pd.DataFrame) or "null_se" not in ranking:
        raise InputError("noise_benchmark needs the table that rocnb.screen returns.")
    null_se, n_markers = ranking["null_se"].median(), len(ranking)
    return NoiseBenchmark(
        best=float(ranking["score"].max()),
        typical=float(_noise_score(null_se, n_markers, 0.5)),
        rare=float(_noise_score(null_se, n_markers, 0.95)),
        n_markers=n_markers,
        n_discoveries=int((ranking["q_value"] < 0.05).sum()),
    )


def rank_under_design(values: np.ndarray, sample: Sample, names: list[Any]) -> dict[str, Any]:
    """Return the figures of `rank_markers` as each marker's curve has them, and effective sizes."""
    table, depends = np.full((8, len(values)), np.nan), np.zeros(len(values), bool)
    singly = sample.acts_as_plain or bool(sample.design.covariates) or not all(sample.group_sizes)
    alone = np.full(len(values), singly)

    def fill(places: np.ndarray, levels: np.ndarray, weighed: Sample) -> None:
        if places.size:
            table[:7, places] = np.broadcast_arrays(
                *sample.group_sizes, *design_aucs(levels, weighed)
            )

    def of_block(part: slice) -> None:
        alone[part] |= np.isnan(values[part]).any(axis=1)
        if (places := part.start + np.flatnonzero(~alone[part])).size:
            depends[places] = sample.censoring_depends_on(levels := levels_of(values[places]))
            fill(places[~depends[places]], levels[~depends[places]], sample)

    def of_dependent(part: slice) -> None:  # together, since each fit has a cost of its own
        fill(dependent[part], levels_of(block := values[dependent[part]]), sample.given(block))

    def of_single(number: int) -> None:
        present = ~np.isnan(values[m := singles[number]])
        measured = sample if present.all() else sample.take(present)
        table[:2, m] = measured.group_sizes
        if all(measured.group_sizes):
            counts = count_sample(values[m, present], measured, name=str(names[m]))
            p_value = np.nan if counts.design_based else counts.mann_whitney_p
            table[2:, m] = counts.auc, counts.variance, counts.df, *counts.effective_sizes, p_value

    _in_blocks(of_block, len(values), sample.size, effort=20)
    dependent, singles = np.flatnonzero(depends), np.flatnonzero(alone)
    _in_blocks(of_dependent, dependent.size, 4 * sample.size, effort=25)  # with their splines
    for_each(of_single, singles.size, 20 * sample.size + 100_000, "Screening")
    n1, n0, auc, variance, df, cases, controls, p_value = table
    ranks = {"n1": n1, "n0": n0, "auc": auc, "se": np.sqrt(variance), "p_value": p_value}
    return ranks | {"effective": (cases, controls), "df": df}


def rank_outcome(outcome: Outcome, markers: MarkerSet) -> dict[str, Any]:
    """Rank every marker on the rows that have an outcome, under that outcome's design."""
    values = markers.values if outcome.known is None else markers.values[:, outcome.known]
    if outcome.design is not None:
        return rank_under_design(values, Sample.of(outcome), markers.names)
    ranks = rank_markers(values, Sample.of(outcome).is_case)
    return ranks | {"effective": (ranks["n1"], ranks["n0"]), "df": None}


def _binormal_columns(
    outcome: Outcome, markers: MarkerSet, box_cox: bool, level: float
) -> dict[str, np.ndarray]:
    """Return the binormal score. Its limits need independent subjects, and it is never adjusted."""
    sample, numbers = Sample.of(outcome), markers.numbers()
    numbers = numbers if outcome.known is None else numbers[:, outcome.known]
    z, se_z, power = np.full((3, len(numbers)), np.nan)

    def fit(part: slice, block: np.ndarray, measured: Sample) -> None:
        if box_cox:
            block = np.where((block <= 0).any(axis=1, keepdims=True), np.nan, block)
        cases, controls = (block.compress(rows, axis=1) for rows in measured.groups)
        weights = tuple(map(measured.per_subject, measured.groups))
        model = binormal_fit(cases, controls, box_cox, weights)
        z[part], se_z[part], power[part] = np.abs(model["z"]), model["se_z"], model["power"]

    if not sample.design.covariates:
        _in_blocks(lambda part: fit(part, numbers[part], sample), *numbers.shape)
        # Under a design, a marker that has gaps is fitted alone, with its own rows' weights.
        for m in () if sample.is_plain else np.flatnonzero(np.isnan(z)):
            measured = sample.take(present := ~np.isnan(numbers[m]))
            if min(measured.group_sizes):
                fit(slice(m, m + 1), numbers[None, m, present], measured)
    half = intervals.z_for(level) * se_z if sample.acts_as_plain else np.nan
    columns = {
        "binormal_score": special.ndtr(z),
        "binormal_low": special.ndtr(z - half),
        "binormal_high": special.ndtr(z + half),
    }
    return columns | {"box_cox_power": power} if box_cox else columns


def _bootstrap_limits(
    outcome: Outcome, markers: MarkerSet, score: np.ndarray, level: float
) -> np.ndarray:
    """Return the lower and upper limits of the best markers; it would take too long for all."""
    limits, best = np.full((2, score.size), np.nan), min(_MOST_RESAMPLED, np.isfinite(score).sum())
    for place in np.argsort(-score, kind="stable")[:best]:
        marker = markers.marker(place).subset(outcome.known)
        limits[:, place] = build_curve(outcome, marker, "auto").auc_ci(level)
    return limits


@takes_data()
def screen(
    outcome: Any,
    markers: Any = None,
    *,
    box_cox: bool = False,
    level: float = 0.95,
    **keywords: Unpack[DataKeywords],
) -> pd.DataFrame:
    """Rank markers by max(AUC, 1 - AUC), each on the rows that have it.

    Parameters
    ----------
    outcome, data, positive, negative
        As for `rocnb.roc`.
    markers : DataFrame, or column names with ``data``
        With a `Cohort` for the outcome, its markers by default.
    box_cox : bool
        Transform before the binormal score. Markers that are not positive then get none.
    **keywords
        The design, as for `rocnb.roc`. Each marker's figures are those of its own curve.

    Returns
    -------
    pandas.DataFrame
        Best first. ``auc`` is for higher values; ``score``, ``low`` and ``high`` are in the stated
        ``direction``. ``p_value`` is two-sided and ``q_value`` is Benjamini and Hochberg's. The
        best of this many noise markers exceeds ``noise_score`` one time in twenty.

    Examples
    --------
    >>> import rocnb
    >>> wdbc = rocnb.load_dataset("wdbc")
    >>> rocnb.screen(wdbc["diagnosis"], wdbc.iloc[:, 1:], positive="M").index[0]
    'worst_perimeter'
    """
    outcome, markers = outcome_and_markers(outcome, markers, keywords)
    n_cases, n_controls = Sample.of(outcome).group_sizes
    require_both_groups(n_cases, n_controls, outcome.name, "the markers")
    ranks, method = rank_outcome(outcome, markers), intervals.closed_form(outcome.ci)
    auc, n1, n0, (cases, controls) = ranks["auc"], ranks["n1"], ranks["n0"], ranks["effective"]
    score, usual_p = np.maximum(auc, 1 - auc), ranks["p_value"]
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = intervals.auc_limits(
            score, ranks["se"], cases, controls, level, method, ranks["df"]
        )
        inverted = intervals.auc_p(score, ranks["se"], cases, controls, method, ranks["df"])
        p_value = np.where(np.isnan(usual_p), inverted, intervals.agreeing(usual_p, inverted))
        null_se = np.sqrt((cases + controls + 1) / (12 * cases * controls))
    if outcome.ci == "bootstrap":
        low, high = _bootstrap_limits(outcome, markers, score, level)
    censored = outcome.has_outcome & ~(outcome.is_case | outcome.is_control)
    is_lower = np.where(np.isnan(auc), -1, auc < 0.5)
    table = {
        "auc": auc,
        "score": score,
        "direction": pd.array(["higher", "lower"]).take(is_lower, allow_fill=True),
        "low": low,
        "high": high,
        "p_value": p_value,
        "q_value": intervals.benjamini_hochberg(p_value),
        "noise_score": _noise_score(null_se, len(markers), 0.95),
        **_binormal_columns(outcome, markers, box_cox, level),
        "se": ranks["se"],
        "null_se": null_se,
        "n_cases": n1.astype(int),
        "n_controls": n0.astype(int),
        "n_dropped": (outcome.tally(~censored) - n1 - n0).astype(int),
    }
    frame = pd.DataFrame(table, index=pd.Index(markers.names, name="marker", tupleize_cols=False))
    return frame.iloc[np.argsort(-score.round(14), kind="stable")]
