"""The lessons' sliders on a model population: two normal groups with a standard deviation of 1."""

import numpy as np
from scipy import special

from rocnb.show.sliders import slider
from rocnb.show.sliders.slider import Range, Scene, Slider, State
from rocnb.show.wording import fixed, percent
from rocnb.stats.core.bootstrap import corners_of
from rocnb.stats.core.results import Seed, generator
from rocnb.stats.curves.accuracy import Accuracy
from rocnb.stats.curves.api import roc

_LOWEST, _HIGHEST = -3.5, 7.5
_PEOPLE = 10_000
_SEPARATIONS = [quarter / 4 for quarter in range(17)]
_PREVALENCES = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5]
_SAMPLED_SEPARATION = 1.5
_GROUP_SIZES = (20, 50, 200)
_SAMPLES = 30


def _place(value: float | np.ndarray, highest: float) -> np.ndarray:
    return (np.asarray(value) - _LOWEST) / (highest - _LOWEST)


def _axes(highest: float) -> State:
    ticks = {float(_place(value, highest)): fixed(value, 0) for value in range(-2, int(highest), 2)}
    return slider.axes("Marker", ticks)


def _groups(separation: float, prevalence: float, highest: float) -> State:
    """Draw both groups, in proportion to their sizes."""
    z = np.linspace(-3.5, 3.5, 43)
    bell = 0.95 * np.exp(-(z**2) / 2)
    return {
        "controls": slider.GROUPS.area(_place(z, highest), bell),
        "cases": slider.GROUPS.path(
            _place(z + separation, highest), bell * prevalence / (1 - prevalence)
        ),
    }


def _true_curve(separation: float) -> str:
    thresholds = np.r_[np.inf, np.linspace(5, -3, 33), -np.inf]
    return slider.ROC.path(special.ndtr(-thresholds), special.ndtr(separation - thresholds))


def _population(separation: float, prevalence: float) -> State:
    correct, cases = float(special.ndtr(separation / 2)), round(_PEOPLE * prevalence)
    tp, tn = round(cases * correct), round((_PEOPLE - cases) * correct)
    table = Accuracy(tp=tp, fp=_PEOPLE - cases - tn, fn=cases - tp, tn=tn, prevalence="sample")
    return {
        **slider.two_by_two(table),
        **_groups(separation, prevalence, _HIGHEST),
        **slider.at_threshold(float(_place(separation / 2, _HIGHEST)), correct, correct),
        "separation": f"{separation:g} SD",
        "prevalence": percent(prevalence),
        "curve": _true_curve(separation),
        "area": f"AUC {fixed(special.ndtr(separation / 2**0.5))}",
        "remark": (
            f"Sensitivity and specificity are {percent(correct)}. Of positive results "
            f"{percent(table.ppv)} are right, and of negative ones {percent(table.npv)}."
        ),
    }


def change_the_population() -> Slider:
    """Show two normal groups, cut halfway, as their separation and the prevalence change."""
    scene = Scene(
        ranges=[
            Range(stops=len(_SEPARATIONS), start=_SEPARATIONS.index(2)),
            Range(stops=len(_PREVALENCES), start=_PREVALENCES.index(0.1)),
        ],
        fixed=_axes(_HIGHEST),
        states=[_population(apart, share) for apart in _SEPARATIONS for share in _PREVALENCES],
    )
    return Slider(
        scenes=[scene],
        controls={"separation": "Separation", "prevalence": "Prevalence"},
        caption=(
            f"A fixed teaching example: a model population of {_PEOPLE:,} people, with the "
            "threshold halfway between the groups."
        ),
    )


def _samples(size: int, rng: np.random.Generator) -> Scene:
    separation, is_case = _SAMPLED_SEPARATION, np.arange(2 * size) < size
    highest = separation - _LOWEST
    states, chosen = [], []
    for number in range(1, _SAMPLES + 1):
        results = np.round(rng.normal(size=2 * size) + separation * is_case, 2)
        curve = roc(is_case, results, direction="higher")
        cut = curve.cutpoint("youden")
        chosen.append(cut.threshold)
        remark = f"The population's best cut-point is {fixed(separation / 2)}."
        if number > 1:
            remark += f" These {number} chose {fixed(min(chosen))} to {fixed(max(chosen))}."
        places = _place(np.array(chosen), highest)
        states.append(
            {
                **slider.at_threshold(places[-1], cut.sensitivity, cut.specificity),
                "sample": f"{number} chooses {fixed(cut.threshold)}",
                "earlier_thresholds": slider.GROUPS.uprights(places[:-1], high=0.12),
                "curve": slider.ROC.path(*corners_of(curve.counts.vertices)[::-1] / size),
                "area": f"AUC {fixed(curve.auc)}",
                "sensitivity": percent(cut.sensitivity),
                "specificity": percent(cut.specificity),
                "true_sensitivity": percent(special.ndtr(separation - cut.threshold)),
                "true_specificity": percent(special.ndtr(cut.threshold)),
                "remark": remark,
            }
        )
    population = _groups(separation, 0.5, highest) | {"true_curve": _true_curve(separation)}
    return Scene(
        name=f"{size} cases and {size} controls",
        ranges=[Range(stops=_SAMPLES, start=0)],
        fixed=_axes(highest) | population,
        states=states,
    )


def draw_a_new_sample(*, rng: Seed = 1) -> Slider:
    """Show Youden's cut-point jump about, as sample after sample comes from one population."""
    random = generator(rng)
    return Slider(
        scenes=[_samples(size, random) for size in _GROUP_SIZES],
        menu="Each sample has",
        controls={"sample": "Sample"},
        button="Draw a new sample",
        header=["In the sample", "In truth"],
        rows={
            "Sensitivity": ["sensitivity", "true_sensitivity"],
            "Specificity": ["specificity", "true_specificity"],
        },
        caption=(
            "A fixed teaching example, simulated. The tall line is this sample's cut-point, and "
            "the short ones are those of the samples before it. The grey curve is the population's."
        ),
    )
