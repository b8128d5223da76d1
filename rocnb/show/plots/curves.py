"""ROC curves, their cut-points, and the groups' distributions."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from rocnb.criteria import FIVE
from rocnb.show import wording
from rocnb.show.plots import style
from rocnb.show.telling import cells
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.cutpoints.choice import CutpointStudy
from rocnb.stats.cutpoints.criteria import objective

GROUP_LOOKS: dict[str, dict[str, Any]] = {
    "Cases": {"color": style.CASES, "fill": False, "linewidth": 1.4},
    "Controls": {"color": style.CONTROLS, "fill": True, "alpha": 0.35, "linewidth": 0},
}
_FEW_VALUES = 12


def roc_axes(ax: Any, ticks: int = 3) -> None:
    """Make square axes of sensitivity against 1 - specificity, with the diagonal of chance."""
    ax.plot([0, 1], [0, 1], color=style.FAINT, linewidth=0.7, zorder=0)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
    marks = np.linspace(0, 1, ticks)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    for set_ticks in (ax.set_xticks, ax.set_yticks):
        set_ticks(marks, [f"{mark:g}" for mark in marks])


def roc_line(ax: Any, curve: RocCurve, **look: Any) -> Any:
    """Draw a curve's line and return it."""
    counts = curve.counts
    shown = style.thinned(counts.tp, counts.fp)
    return ax.plot(counts.false_positive_rate[shown], counts.sensitivity[shown], **look)[0]


def draw_overlay(ax: Any, rows: Sequence[Mapping[str, Any]]) -> None:
    """Draw several curves, with their names and areas beneath.

    Each row has a ``marker``, its ``curve`` and ``auc``, and a ``point`` to mark or None. A row
    that ``is_panel`` is drawn in black.

    Examples
    --------
    >>> import rocnb
    >>> curve, (figure, (ax,)) = rocnb.cohort("wdbc").curves[0], rocnb.show.subplots([""])
    >>> draw_overlay(ax, [dict(marker="Radius", curve=curve, auc=curve.auc, point=None)])
    >>> ax.get_legend().texts[0].get_text()
    'Radius: 0.94'
    """
    roc_axes(ax, ticks=6)
    lines, looks = [], map(style.line_style, count())
    for row in rows:
        look = {"color": "black", "linewidth": 1.8} if row.get("is_panel") else next(looks)
        lines.append(roc_line(ax, row["curve"], **look))
        if (point := row["point"]) is not None:
            ax.plot(1 - point.specificity, point.sensitivity, "o", color=look["color"], ms=5)
    style.legend_below(ax, lines, cells("{{ marker | label }}: {{ auc | ci }}", list(rows)))


def usual_range(curve: RocCurve) -> np.ndarray:
    """Return a marker's low, middle and high value, without its most extreme one percent."""
    counts = curve.counts
    called = (counts.sensitivity[1:] + counts.false_positive_rate[1:]) / 2
    shares = [0, 0.5, 1] if counts.values.size <= _FEW_VALUES else [0.005, 0.5, 0.995]
    return counts.values[np.searchsorted(called, np.multiply(shares, called[-1]))]


def logarithmic_marks(low: float, middle: float, high: float, most: int) -> LogLocator | None:
    """Return what places the ticks of a logarithmic axis, if values are skewed enough for one."""
    skewed = low > 0 and high - middle > 4 * (middle - low) and high > 12 * low
    return LogLocator(subs=(1, 3) if high < 100 * low else (1,), numticks=most) if skewed else None


def value_axis(ax: Any, curve: RocCurve, shown: np.ndarray | None = None) -> tuple[float, float]:
    """Set the x axis to a (low, middle, high) range, logarithmic if skewed; return its ends."""
    marker = curve.score
    values = marker.numbers(curve.counts.values[np.abs(curve.counts.values) < 1e300])
    least, most = (values.min(), values.max()) if values.size else (0, 0)
    shown = usual_range(curve) if shown is None else shown
    low, middle, high = np.sort(np.clip(marker.numbers(shown), least, most))
    if high - low <= 1e-9 * abs(high):
        low, high = least, most
    if high - low <= max(1e-9 * abs(high), 1e-280):
        low, high = low - max(1, abs(low) * 1e-6), high + max(1, abs(high) * 1e-6)
    if not marker.grades and (marks := logarithmic_marks(low, middle, high, 4)):
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(marks)
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.set_xlim(low / 1.1, high * 1.1)
    else:
        ax.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        if marker.grades:
            ax.set_xticks(range(len(marker.grades)), _short(marker.grades))
        elif max(abs(low), abs(high)) >= 10_000 or high - low < 0.1:  # long labels would touch
            ax.locator_params(axis="x", nbins=2, steps=[1, 2, 4, 5, 10])
    return low, high


def _short(names: Sequence[str]) -> list[str]:
    """Cut the names of grades to what fits side by side under a small panel."""
    room = max(2, 18 // len(names))
    return [style.literal(name if len(name) <= room else name[: room - 1] + "…") for name in names]


def draw_distributions(curve: RocCurve, ax: Any) -> None:
    """Draw each group's smoothed density or, for a marker of few values, its share at each."""
    import seaborn

    counts = curve.counts
    vertices = style.thinned(counts.tp, counts.fp, 600)
    values = curve.marker.numbers(counts.values[vertices[1:] - 1])
    groups = [
        (np.diff(counts.false_positive_rate[vertices]), curve.n_controls, GROUP_LOOKS["Controls"]),
        (np.diff(counts.sensitivity[vertices]), curve.n_cases, GROUP_LOOKS["Cases"]),
    ]
    if values.size <= _FEW_VALUES:
        places = np.argsort(np.argsort(values))
        for shares, _, look in groups:
            seaborn.histplot(
                x=places, weights=100 * shares, discrete=True, element="step", ax=ax, **look
            )
        names = [wording.general(curve.marker.observed(value)) for value in np.sort(counts.values)]
        every = 1 if curve.marker.grades or values.size <= 6 else 3
        ax.set_xticks(
            range(0, values.size, every), _short(names) if curve.marker.grades else names[::every]
        )
        ax.set(ylabel="Percent of the group")
        return
    low, high = value_axis(ax, curve)
    inside = np.clip(values, low, high)
    for shares, size, look in groups:
        if np.ptp(inside[shares > 0]) > 1e-100:
            # Scott's rule, for the number of subjects rather than of distinct values.
            seaborn.kdeplot(
                x=inside,
                weights=shares,
                bw_method=0.8 * size**-0.2,
                cut=0,
                gridsize=100,
                ax=ax,
                **look,
            )
        else:
            ax.axvline(inside[shares > 0][0], color=look["color"])
    ax.set(yticks=[], ylabel="Density")


def group_legend() -> dict[str, Any]:
    """Return the handles of `draw_distributions` by their names."""
    return {
        "Cases": Line2D([], [], color=style.CASES),
        "Controls": Patch(color=style.CONTROLS, alpha=0.35),
    }


def _threshold_axis(study: CutpointStudy) -> str:
    return "Threshold" if study.curve.pooled is study.curve else "Adjusted threshold"


def _symbol(method: str) -> dict[str, Any]:
    number = FIVE.index(method) if method in FIVE else 5
    return {
        "marker": style.SYMBOLS[number],
        "color": style.COLOURS[number],
        "fillstyle": "none",
        "linestyle": "",
    }


def draw_cutpoints(study: CutpointStudy, ax: Any) -> list[Any]:
    """Mark cut-points with open symbols of falling size, so that coinciding ones all show."""
    roc_axes(ax)
    roc_line(ax, study.curve, color=style.GREY, linewidth=1)
    symbols = []
    for number, cut in enumerate(study.cuts):
        look = {"markersize": 13 - 1.9 * number, "clip_on": False, **_symbol(cut.method)}
        symbols += ax.plot(1 - cut.specificity, cut.sensitivity, **look)
    return symbols


def draw_objectives(study: CutpointStudy, ax: Any) -> list[Any]:
    """Draw the five criteria against the threshold; chi-square as a share of its maximum."""
    curve = study.curve
    ax.set(xlabel=_threshold_axis(study), ylabel="Criterion")
    vertices = style.thinned(curve.counts.tp, curve.counts.fp, 400)[1:]
    thresholds = curve.score.numbers(curve.counts.threshold(vertices))
    shown = np.abs(thresholds) < 1e300
    value_axis(ax, curve)
    lines = []
    for number, method in enumerate(FIVE):
        values = objective(curve.counts, method, vertices)
        values = values / (values.max() or 1) if method == "min_p" else values
        lines += ax.plot(
            thresholds[shown], values[shown], linewidth=1.1, **style.line_style(number)
        )
    ax.set_ylim(top=1.04)
    return lines


def draw_resampled(study: CutpointStudy, ax: Any) -> list[Any]:
    """Draw a histogram of each criterion's resampled thresholds, one above the other."""
    curve, cuts, thresholds = study.curve, study.cuts, study.thresholds
    ends = np.quantile(thresholds, [0.002, 0.5, 0.998], method="nearest")
    low, high = value_axis(
        ax, curve, np.clip(ends, curve.counts.values.min(), curve.counts.values.max())
    )
    edges = (np.geomspace if ax.get_xscale() == "log" else np.linspace)(low, high, 25)
    symbols = []
    for row, cut in enumerate(cuts):
        chosen = np.nan_to_num(curve.score.numbers(thresholds[:, row]), nan=edges[-1])
        counts, _ = np.histogram(np.clip(chosen, edges[0], edges[-1]), edges)
        look = _symbol(cut.method)
        ax.stairs(
            0.7 * counts / counts.max() - row,
            edges,
            baseline=-row,
            fill=True,
            alpha=0.45,
            color=look["color"],
        )
        estimate = curve.score.numbers(curve.counts.threshold(np.array([cut.vertex])))
        symbols += ax.plot(
            np.clip(estimate, edges[0], edges[-1]), [-row], markersize=5, clip_on=False, **look
        )
    ax.set(xlabel=_threshold_axis(study), yticks=[], ylim=(0.7 - len(cuts), 0.8))
    ax.spines["left"].set_visible(False)
    return symbols
