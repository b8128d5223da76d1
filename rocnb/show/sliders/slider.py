"""Sliders: the block with its states and pictures, and the one through a marker's thresholds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rocnb.show import telling
from rocnb.show.blocks import Block, Blocks, Contents, Sentence
from rocnb.show.plots.curves import logarithmic_marks, usual_range
from rocnb.show.plots.style import CASES, CONTROLS, GREY, thinned
from rocnb.show.sliders.assets import SCRIPT, STYLE
from rocnb.show.telling import label, labelled, speaking_of
from rocnb.show.wording import fixed, general, printable, typeset
from rocnb.stats.curves.accuracy import Accuracy
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.cutpoints.choice import CutpointStudy

State = dict[str, str]
MOST_TICKS = 6
_HEIGHT = 100
_TWO_BY_TWO = {"Positive": ["tp", "fp"], "Negative": ["fn", "tn"]}
_FEW_VALUES = 12
_POINTS = 70
_STEPS = 80
Labels = Mapping[str, str] | None
Stops = Sequence[tuple[Accuracy, str]]  # thresholds to stop at, each with what to say there


@dataclass(frozen=True)
class Picture:
    """Writes the SVG paths of a picture that is this wide."""

    width: int

    def path(self, x: ArrayLike, y: ArrayLike) -> str:
        """Join points, which are given as shares of the width and of the height."""
        across, down = self.width * np.clip(x, 0, 1), _HEIGHT * (1 - np.asarray(y, float))
        points = np.round([across, down], 1).T.tolist()
        return "M" + " ".join(f"{left:g},{top:g}" for left, top in points)

    def dot(self, x: float, y: float) -> str:
        return self.path([x, x], [y, y])

    def area(self, x: np.ndarray, y: np.ndarray) -> str:
        """Outline what lies under a line."""
        return self.path(np.r_[x[0], x, x[-1]], np.r_[0, y, 0])

    def uprights(self, places: ArrayLike, low: float = 0, high: float = 1) -> str:
        return "".join(self.path([x, x], [low, high]) for x in np.atleast_1d(places))


# The two pictures, whose lines and words are in templates/slider.html.j2.
GROUPS, ROC = Picture(width=170), Picture(width=100)


def axes(title: str, ticks: Mapping[float, str]) -> State:
    """Fill the slots of both pictures' axes, and leave blank the lines that few sliders draw."""
    state = {
        "axis": GROUPS.path([0, 1], [0, 0]) + GROUPS.uprights(list(ticks), -0.03, 0),
        "axis_title": title if len(title) <= 40 else f"{title[:39]}…",
        "square": ROC.path([0, 0, 1], [1, 0, 0]) + ROC.path([0, 1], [0, 1]),
        "earlier_thresholds": "",
        "true_curve": "",
    }
    unused = [(0.0, "")] * (MOST_TICKS - len(ticks))
    for number, (place, text) in enumerate([*ticks.items(), *unused]):
        state |= {f"tick{number}": text, f"tick{number}_x": f"{GROUPS.width * place:.1f}"}
    return state


def at_threshold(place: float, sensitivity: float, specificity: float) -> State:
    """Mark a threshold in both pictures."""
    return {"threshold": GROUPS.uprights(place), "dot": ROC.dot(1 - specificity, sensitivity)}


@dataclass(frozen=True, kw_only=True)
class Range:
    """How many stops a control has, and at which it starts."""

    stops: int
    start: int


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One entry of a slider's menu.

    ``states`` has one for each combination of stops, with the last range varying fastest.
    ``fixed`` fills the slots that are the same in all of them.
    """

    name: str = ""
    ranges: Sequence[Range]
    fixed: State
    states: Sequence[State]

    def first_state(self) -> State:
        starts, sizes = zip(*((one.start, one.stops) for one in self.ranges), strict=True)
        return self.fixed | self.states[int(np.ravel_multi_index(starts, sizes))]


@dataclass(repr=False, eq=False, kw_only=True)
class Slider(Block):
    """Pictures and a table that follow some controls.

    Parameters
    ----------
    menu, button : str
        The titles of a menu of the scenes and of a button that takes one step, if there are any.
    controls : dict
        For each range, the slot that words its position, and its title.
    header, rows
        The table's headings and each row's slots, by default those of a 2x2 table. The slot
        ``remark`` stands below it.
    """

    kind = "slider"

    scenes: Sequence[Scene]
    controls: Mapping[str, str]
    header: Sequence[str] = ("Cases", "Controls")
    rows: Mapping[str, Sequence[str]] = field(default_factory=_TWO_BY_TWO.copy)
    caption: str
    menu: str = ""
    button: str = ""

    def __repr__(self) -> str:
        return f"Slider: {self.caption}"

    def contents(self) -> Contents:
        colours = {"cases": CASES, "controls": CONTROLS, "grey": GREY}
        return asdict(self) | {"first_state": self.scenes[0].first_state(), "colours": colours}

    def _outputs(self, contents: Contents) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """A page has the style and the script once; in a notebook, each slider brings them."""
        ((data, metadata),) = super()._outputs(contents)
        markup = f"<style>{STYLE}</style>{data['text/html']}<script>{SCRIPT}</script>"
        return [({"text/html": markup, "text/plain": repr(self)}, metadata)]


class Distributions(NamedTuple):
    """The groups' outlines, the axis's labels, and the place on it of each distinct value."""

    outlines: State
    ticks: dict[float, str]
    places: np.ndarray


def distributions(curve: RocCurve) -> Distributions:
    """Smooth each group's results or, for a marker of few values, give its share at each."""
    counts = curve.counts
    numbers = curve.score.numbers(counts.values)
    if curve.score.grades or np.isfinite(numbers).sum() <= _FEW_VALUES:
        return _bars(curve)
    places, ticks = _axis(curve, numbers)
    vertices = thinned(counts.tp, counts.fp, 600)
    at, x = places[vertices[1:] - 1], np.linspace(0, 1, _POINTS)
    cases = _density(x, at, np.diff(counts.sensitivity[vertices]), curve.n_cases)
    controls = _density(x, at, np.diff(counts.false_positive_rate[vertices]), curve.n_controls)
    return Distributions(_outlines(x, cases, controls), ticks, places)


def _outlines(x: np.ndarray, cases: np.ndarray, controls: np.ndarray) -> State:
    top = 1.05 * max(cases.max(), controls.max())
    return {"cases": GROUPS.path(x, cases / top), "controls": GROUPS.area(x, controls / top)}


def _bars(curve: RocCurve) -> Distributions:
    counts = curve.counts
    size, order = counts.values.size, np.argsort(counts.values)
    edges = np.linspace(0, 1, size + 1)
    cases, controls = (
        np.diff(rate)[order].repeat(2) for rate in (counts.sensitivity, counts.false_positive_rate)
    )
    named = range(0, size, math.ceil(size / MOST_TICKS))
    ticks = {}
    for rank in named:
        name = general(curve.score.observed(counts.values[order[rank]]))
        ticks[(rank + 0.5) / size] = name[: 40 // len(named)]
    # A value equal to the threshold is positive, so the line stands at its bar's outer edge.
    places = edges[np.argsort(order) + (0 if counts.higher else 1)]
    return Distributions(_outlines(edges.repeat(2)[1:-1], cases, controls), ticks, places)


def _axis(curve: RocCurve, numbers: np.ndarray) -> tuple[np.ndarray, dict[float, str]]:
    """Span all but the most extreme results, on a logarithmic scale if they are skewed."""
    finite = numbers[np.isfinite(numbers)]
    numbers = np.clip(numbers, finite.min(), finite.max())
    usual = curve.score.numbers(usual_range(curve)).clip(finite.min(), finite.max())
    low, middle, high = np.sort(usual).tolist()
    if low == high:
        low, high = finite.min(), finite.max()
    skewed = logarithmic_marks(low, middle, high, MOST_TICKS)

    def place(values: np.ndarray) -> np.ndarray:
        inside = np.clip(np.r_[low, high, values], low, high)
        scaled = np.log(inside) if skewed else inside / 2  # halved, so that no span overflows
        return 0.05 + 0.9 * (scaled[2:] - scaled[0]) / ((scaled[1] - scaled[0]) or 1)

    if max(-low, high) > 1e300:  # where the search for round values would overflow
        return place(numbers), {}
    marks = skewed or MaxNLocator(5, steps=[1, 2, 5, 10])
    round_values = np.asarray(marks.tick_values(low, high))
    shown = round_values[(low <= round_values) & (round_values <= high)][:MOST_TICKS]
    texts = [general(value, 5) for value in shown.tolist()]
    if len(set(texts)) < len(texts):  # values that differ only in their last digits
        return place(numbers), {}
    return place(numbers), dict(zip(place(shown).tolist(), texts, strict=True))


def _density(x: np.ndarray, places: np.ndarray, shares: np.ndarray, size: int) -> np.ndarray:
    """Smooth by Scott's rule, and never so little that single patients stand out."""
    spread = math.sqrt(shares @ (places - shares @ places) ** 2)
    width = max(0.8 * spread * size**-0.2, 0.02)
    return np.exp(-(((x[:, None] - places) / width) ** 2) / 2) @ shares / width


def two_by_two(table: Any) -> State:
    """Word the four counts and the two rates of anything that has them."""
    return {
        **{cell: f"{getattr(table, cell):,}" for cell in ("tp", "fp", "fn", "tn")},
        "remark": f"Sensitivity {table.sensitivity:.1%}, specificity {table.specificity:.1%}.",
    }


def _scene(curve: RocCurve, stops: Stops) -> Scene:
    """Start at the first stop, whose rule also wins where two give the same table."""
    steps = curve.steps(_STEPS, keep=[table for table, _ in reversed(stops)])
    remarks = {(table.tp, table.fp): remark for table, remark in reversed(stops)}
    counts, groups = curve.counts, distributions(curve)
    passed = counts.sensitivity + counts.false_positive_rate
    vertices = np.searchsorted(passed, steps["sensitivity"] + 1 - steps["specificity"] - 1e-12)
    states: list[State] = []
    start = len(steps) // 2
    for row, vertex in zip(steps.itertuples(), vertices, strict=True):
        state = two_by_two(row)
        state |= at_threshold(groups.places[max(vertex - 1, 0)], row.sensitivity, row.specificity)
        state["rule"] = label(typeset(row.rule))
        if remark := remarks.get((row.tp, row.fp)):
            state["remark"] += f" {remark}"
        if stops and (row.tp, row.fp) == (stops[0][0].tp, stops[0][0].fp):
            start = len(states)
        states.append(state)
    # Through the steps alone: the whole curve would give each patient's rank.
    corners = np.r_[0, np.sort(vertices), counts.values.size]
    ticks = {place: printable(text) for place, text in groups.ticks.items()}
    return Scene(
        name=label(curve.name),
        ranges=[Range(stops=len(states), start=start)],
        fixed={
            **axes(label(curve.score.name), ticks),
            **groups.outlines,
            "curve": ROC.path(counts.false_positive_rate[corners], counts.sensitivity[corners]),
            "area": f"AUC {fixed(curve.auc)}",
        },
        states=states,
    )


def _slider(curves: Sequence[RocCurve], stops: Mapping[str, Stops], labels: Labels) -> Block | None:
    with labelled(labels):
        scenes = [_scene(curve, stops.get(curve.name, ())) for curve in curves]
    scenes = [scene for scene in scenes if len(scene.states) > 1]
    if not scenes:
        return None
    with speaking_of(outcome=curves[0].outcome, labels=labels or telling.subject.labels):
        caption = telling.fill("{{ accuracy.slider_caption() }}", {})
    return Slider(scenes=scenes, menu="Marker", controls={"rule": "Positive if"}, caption=caption)


def move_the_threshold(curves: Sequence[RocCurve], labels: Labels = None) -> Block:
    """Show the distributions, the 2x2 table and the point on the curve as a threshold moves."""
    return _slider(curves, {}, labels) or Sentence(
        "These markers have too few distinct results for a slider that hides single subjects."
    )


class Explorer(Blocks):
    """A slider through each studied marker's thresholds. It stops at every reported one."""

    def __init__(
        self,
        studies: Sequence[CutpointStudy],
        prespecified: Mapping[str, Sequence[Accuracy]] | None = None,
        labels: Labels = None,
    ) -> None:
        stops = {}
        for study in studies:
            curve = study.curve
            # A pre-specified threshold is in the marker's units, and an adjusted score is not.
            given = (prespecified or {}).get(curve.name, ()) if curve.score is curve.marker else ()
            stops[curve.name] = [
                *((table, "This threshold was pre-specified.") for table in given),
                (study.primary, "This is the reported cut-point."),
            ]
        curves = sorted((study.curve for study in studies), key=lambda curve: -curve.auc)
        super().__init__(_slider(curves, stops, labels))
