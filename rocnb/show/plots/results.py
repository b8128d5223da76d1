"""The picture that each result's ``plot()`` draws."""

from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter

from rocnb.show.plots import risks
from rocnb.show.plots.curves import roc_axes, roc_line
from rocnb.show.plots.style import COLOURS, FAINT, GREY, line_style, literal, styled
from rocnb.show.telling import label
from rocnb.show.wording import fixed, with_ci
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.curves.summaries import PrecisionRecall
from rocnb.stats.panels.panel import Panel
from rocnb.stats.ranked.measures import RankedRoc
from rocnb.stats.risks.assessment import AddedValue
from rocnb.stats.risks.reclassification import Reclassification
from rocnb.stats.rules.validation import Validation
from rocnb.stats.stages.multiclass import Multiclass
from rocnb.stats.survival.incidence import Incidence


@styled
def plot(result: Any, ax: Any) -> Any:
    """Draw a result on the caller's axes, or on new ones that pyplot will show; return them."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(4.6, 4.6), layout="constrained")[1]
    _draw(result, ax)
    return ax


@singledispatch
def _draw(result: Any, ax: Any) -> None:
    raise TypeError(f"There is no picture of a {type(result).__name__}.")


_draw.register(Reclassification, risks.draw_nri_by_lr)
_draw.register(Incidence, risks.draw_incidence)


@_draw.register
def _curve(curve: RocCurve, ax: Any) -> None:
    roc_axes(ax, 6)
    name = f"{literal(label(curve.name), 36)}\nAUC {with_ci(curve.auc, curve.auc_ci())}"
    ax.legend([roc_line(ax, curve, **line_style(0))], [name], fontsize=8, loc="lower right")


@_draw.register
def _precision_recall(curve: PrecisionRecall, ax: Any) -> None:
    shown = np.unique(np.linspace(0, curve.recall.size - 1, 1500).astype(int))
    precision = np.r_[curve.precision[0], curve.precision[shown]]
    ax.step(np.r_[0, curve.recall[shown]], precision, where="pre", color=COLOURS[0])
    ax.axhline(curve.precision[-1], color=FAINT, linewidth=0.7)
    limits = (-0.02, 1.02)
    ax.set(xlim=limits, ylim=limits, aspect="equal", xlabel="Recall", ylabel="Precision")


@_draw.register
def _pairs_of_classes(result: Multiclass, ax: Any) -> None:
    roc_axes(ax)
    lines, names = [], []
    for number, (earlier, later) in enumerate(result.main_pairs):
        curve = result.curves[earlier, later]
        lines.append(roc_line(ax, curve, **line_style(number)))
        names.append(f"{literal(f'{later} against {earlier}', 36)}: {fixed(curve.auc)}")
    ax.legend(lines, names, fontsize=8, loc="lower right")


@_draw.register
def _panel(panel: Panel, ax: Any) -> None:
    """Draw the score and the penalised objective as markers are added, or else the curve."""
    if (path := panel.path) is None:
        _curve(panel.curve, ax)
        return
    lines = ax.plot(path["score"], path.index, "o-", color=COLOURS[0], markersize=4)
    hollow = {"markersize": 4, "fillstyle": "none"}
    lines += ax.plot(path["objective"], path.index, "s--", color=COLOURS[1], **hollow)
    lines.append(ax.axhline(len(panel.markers), color=GREY, linewidth=0.7, zorder=0))
    steps = [literal(f"{step}. {label(name)}", 26) for step, name in path["added"].items()]
    ax.set_yticks(path.index, steps)
    ax.set(ylim=(len(path) + 0.5, 0.5), xlabel="Apparent binormal AUC")
    names = ["AUC", "Less penalty", "Size kept"]
    ax.legend(lines, names, loc="lower right", bbox_to_anchor=(1, 1), ncols=3)


@_draw.register
def _added_value(result: AddedValue, ax: Any) -> None:
    draw = risks.draw_calibration if result.decision_curve is None else risks.draw_decision_curve
    draw(result, ax)


@_draw.register
def _validation(result: Validation, ax: Any) -> None:
    """Draw the new cohort's curve, and the rule's point there and in development."""
    roc_axes(ax, 6)
    se, sp, expected = result.accuracy.sensitivity, result.accuracy.specificity, result.expected
    handles = [roc_line(ax, result.curve, color=GREY)]
    bars = [1 - sp.low, 1 - sp.high], [se, se], [1 - sp, 1 - sp], se.ci
    ax.plot(*bars, color=COLOURS[0], linewidth=1)
    handles += ax.plot(1 - sp, se, "o", color=COLOURS[0])
    point = 1 - expected["specificity"], expected["sensitivity"]
    handles += ax.plot(*point, "s", color=COLOURS[1], fillstyle="none", markersize=8)
    names = ["New cohort", "The rule, with 95% CI", "Expected from development"]
    ax.legend(handles, names, loc="lower right", fontsize=7.5, handlelength=1.5)


@_draw.register
def _hits(result: RankedRoc, ax: Any) -> None:
    """Draw true against false hits, the false ones on a log axis, in the next line style."""
    tp, fp = result.counts.vertices
    at = np.unique(np.geomspace(1, max(fp[-1], 1), 300).round())
    ax.plot(at, np.interp(at, fp, tp), **line_style(len(ax.lines)))
    ax.set(xscale="log", xlabel="False hits", ylabel="True hits")
    ax.set_ylim(0, 1.05 * max(ax.dataLim.ymax, 1))
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))  # "1500" would push the label off the figure
