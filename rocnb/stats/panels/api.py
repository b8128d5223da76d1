"""Combine markers into one score, or select the few that are worth combining."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd

from rocnb.columns.arguments import DataKeywords, outcome_and_markers, takes_data
from rocnb.columns.marker import MarkerSet
from rocnb.columns.outcome import Outcome
from rocnb.errors import InputError, require_choice, require_fraction
from rocnb.names import as_list, find_name
from rocnb.notes import Note
from rocnb.stats.core.resampler import stratified_folds
from rocnb.stats.core.results import Seed, generator
from rocnb.stats.cutpoints.criteria import Criterion, as_criterion
from rocnb.stats.panels.gain import Comparator
from rocnb.stats.panels.linear_scores import METHODS, Fit, selector
from rocnb.stats.panels.panel import SELECTED, Panel, Panels, Pipeline
from rocnb.stats.panels.preparation import logarithms_asked, prepare, well_measured
from rocnb.stats.panels.ranking import signs_of

MOST_COMBINED = 100  # with more markers, an equation of them all is of no use to a reader


class PanelKeywords(DataKeywords, total=False):
    """The keywords that all panels take, with their defaults. `combine` describes them."""

    criterion: Annotated[str | Criterion, "youden"]
    level: Annotated[float, 0.95]
    rng: Seed


class FoldKeywords(PanelKeywords, total=False):
    """Those, and the folds."""

    folds: Annotated[int, 5]
    repeats: int | None


def _one_panel(
    outcome: Any, markers: Any, method: str, fit: Fit, log: Any, keywords: FoldKeywords
) -> Panel:
    groups, table = outcome_and_markers(outcome, markers, keywords)
    prepared = prepare(groups, table, logarithms_asked(log, table), fill=False)
    folds = stratified_folds(
        prepared.sample, keywords["folds"], keywords.get("repeats"), keywords.get("rng")
    )
    pipeline = Pipeline(prepared, folds)
    return pipeline.panel(method, fit, as_criterion(keywords["criterion"]), keywords["level"])


@takes_data(FoldKeywords)
def combine(
    outcome: Any,
    markers: Any = None,
    *,
    method: str = "su_liu",
    log: bool | str | Sequence[Any] = False,
    **keywords: Unpack[FoldKeywords],
) -> Panel:
    """Combine all the given markers into one score.

    Parameters
    ----------
    outcome, markers, data, positive, negative
        As for `rocnb.screen`.
    method : {"su_liu", "logistic"}
        Collinearity, too few rows and separation lead to shrinkage, and to a note that says so.
    log : bool, "auto" or list of names
        Take natural logarithms of all markers, of the clearly skewed ones, or of those named.
        Each training fold decides again which are skewed.
    criterion : str or Criterion
        How the score's cut-point is chosen.
    folds, repeats, level, rng : optional
        By default the folds are dealt ten times, and less often above 10,000 rows.
    **keywords
        The design, as for `rocnb.roc`. Folds take whole clusters. Under an adjustment, the AUCs are
        adjusted ones and the score's threshold depends on the covariates.

    Returns
    -------
    Panel

    Raises
    ------
    InputError
        If a group has under three complete rows, or a value cannot be weighted.

    See Also
    --------
    select_markers : Choose the markers too.

    References
    ----------
    Su JQ, Liu JS. Linear combinations of multiple diagnostic markers. J Am Stat Assoc
    1993;88:1350-5.

    Examples
    --------
    >>> import rocnb
    >>> wdbc = rocnb.load_dataset("wdbc")
    >>> panel = rocnb.combine("diagnosis", wdbc.columns[1:3], data=wdbc, positive="M", rng=1)
    >>> round(panel.cv_auc, 2)
    0.95
    """
    require_choice("method", method, METHODS)
    return _one_panel(outcome, markers, method, METHODS[method], log, keywords)


@takes_data(FoldKeywords)
def select_markers(
    outcome: Any,
    markers: Any = None,
    *,
    penalty: float | Callable[[float, int], float] = 0.01,
    max_markers: int | None = None,
    log: bool | str | Sequence[Any] = False,
    **keywords: Unpack[FoldKeywords],
) -> Panel:
    """Select markers one at a time by their combined score (Tang et al., reconstructed).

    Parameters
    ----------
    outcome, markers, log, **keywords
        As for `combine`.
    penalty : float or callable
        The size k that maximises ``score - penalty * k`` is kept. A function of ``(score, k)``
        replaces that whole objective.
    max_markers : int, optional
        The path's length: 10 by default, and at most half the rows.

    Returns
    -------
    Panel
        Its ``path`` also gives AIC* and BIC*. They depend on the markers' units and describe
        different data at each step, so they cannot rank the steps.

    See Also
    --------
    fit_panels : This panel beside those of all markers.

    Examples
    --------
    >>> import rocnb
    >>> wdbc = rocnb.load_dataset("wdbc")
    >>> rocnb.select_markers(wdbc["diagnosis"], wdbc.iloc[:, 1:], positive="M", rng=1).markers
    ['worst_concave_points', 'worst_radius']
    """
    return _one_panel(outcome, markers, SELECTED, selector(penalty, max_markers), log, keywords)


@takes_data(PanelKeywords)
def fit_panels(
    outcome: Any,
    markers: Any = None,
    *,
    directions: Mapping[Any, str] | None = None,
    reference: Any = None,
    also: Sequence[str] = tuple(METHODS),
    penalty: float | Callable[[float, int], float] = 0.01,
    max_markers: int | None = None,
    log: bool | str | Sequence[Any] = "auto",
    **keywords: Unpack[PanelKeywords],
) -> Panels:
    """Fit the panels of a report: the selected one and, of up to 100 markers, both of them all.

    They share their rows and folds. Markers that cannot enter a panel are left out, and data that
    allow no panel are no error: the notes tell of both. Where complete rows would lose over a
    tenth of a group, each training fold fills the gaps with its own means.

    Parameters
    ----------
    outcome, markers, penalty, max_markers, criterion, level, rng, **keywords
        As for `select_markers`.
    directions : dict, optional
        ``"higher"`` or ``"lower"`` by marker. A note tells of a weight that goes against one.
    reference : name, optional
        The marker over which each panel's ``gain`` is taken. By default, each training fold takes
        its best one.
    also : list of str
        The methods of `combine` to fit beside the selection. Leaving them out saves time.
    log : bool, "auto" or list of names
        As for `combine`, but True leaves markers that are not always positive to ``"auto"``.

    Returns
    -------
    Panels

    Examples
    --------
    >>> import rocnb
    >>> list(rocnb.fit_panels(rocnb.cohort("wdbc"), rng=1).panels)
    ['forward selection', 'su_liu', 'logistic']
    """
    fits = {SELECTED: selector(penalty, max_markers)}
    criterion, rng = as_criterion(keywords["criterion"]), generator(keywords.get("rng"))
    level = require_fraction("level", keywords["level"])
    groups, table = outcome_and_markers(outcome, markers, keywords)
    signs, names = signs_of(directions, table), pd.Index(table.names)
    every, (table, notes) = table, _able_to_enter(groups, table)
    candidates = names.isin(
        table.names if reference is None else [find_name(reference, names, "marker")]
    )
    if len(table) < 2:
        return Panels({}, (*notes, Note("no_panel")))
    if len(table) <= MOST_COMBINED:
        fits |= {require_choice("also", name, METHODS): METHODS[name] for name in as_list(also)}
    request = logarithms_asked(log, table)
    if log is True:
        request = np.fmin.reduce(table.numbers(), axis=1) > 0, True
    try:
        prepared = prepare(groups, table, request, fill=True)
        folds = stratified_folds(prepared.sample, 5, None, rng)
        comparator = Comparator(every.subset(candidates), signs[candidates], prepared, folds)
        pipeline = Pipeline(prepared, folds, comparator)
        panels = {name: pipeline.panel(name, fit, criterion, level) for name, fit in fits.items()}
    except InputError as obstacle:
        return Panels({}, (*notes, Note("no_panel-failed", reason=str(obstacle))))
    for name, weight in panels[SELECTED].equation.weights.items():
        if (directions or {}).get(name) == ("higher" if weight < 0 else "lower"):
            notes.append(Note("against_direction", marker=name))
    return Panels(panels, tuple(notes))


def _able_to_enter(outcome: Outcome, markers: MarkerSet) -> tuple[MarkerSet, list[Note]]:
    finite = ~np.isinf(markers.numbers()).any(axis=1)
    measured, notes = well_measured(outcome, markers, needed=2), []
    for kept, key in ((finite, "left_out-infinite"), (measured, "left_out-missing")):
        if left := [markers.names[position] for position in np.flatnonzero(~kept)]:
            notes.append(Note(key, markers=left))
    return markers.subset(finite & measured), notes
