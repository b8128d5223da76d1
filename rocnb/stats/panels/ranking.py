"""Validate "the best of many markers": the ranking itself is repeated in each training fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeVar, Unpack, cast

import numpy as np
import pandas as pd

from rocnb.columns.arguments import DataKeywords, outcome_and_markers, takes_data
from rocnb.columns.marker import MarkerSet
from rocnb.columns.outcome import Outcome
from rocnb.errors import check_count, refusal, require_choice
from rocnb.kernels.runtime import for_each
from rocnb.names import find_name
from rocnb.stats.core import resampler
from rocnb.stats.core.intervals import closed_form
from rocnb.stats.core.models import subjects_of
from rocnb.stats.core.resampler import Folds, Ranking
from rocnb.stats.core.results import Estimate, Result, Seed, attributes, one_seed
from rocnb.stats.core.sample import Sample
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.cutpoints.choice import Cutpoint, CutpointStudy
from rocnb.stats.cutpoints.criteria import Criterion, as_criterion
from rocnb.stats.cutpoints.zones import GreyZone
from rocnb.stats.panels.cross_validation import AdjustedScores, CrossValidated, auc_among, try_out
from rocnb.stats.panels.preparation import well_measured
from rocnb.stats.panels.screening import rank_markers, rank_outcome

_UNCERTAIN_DIRECTION = 0.1  # the p-value at which resamples reverse it about that often
_MORE_CONTENDERS = 200  # leaving out a tenth of the rows lifts no marker from further down
_MOST_RIVALS = 12  # for the first place, where gaps make their AUCs unlike
_SIGNS = {"higher": 1, "lower": -1}

Corrected = TypeVar("Corrected", bound=CutpointStudy | GreyZone)

T = TypeVar("T")
AucOf = Callable[[np.ndarray, np.ndarray], float]  # of some scores, among some rows


def signs_of(directions: Mapping[Any, str] | None, markers: MarkerSet) -> np.ndarray:
    """Return 1 or -1 for each marker whose direction was stated, and 0 for the others."""
    signs, names = np.zeros(len(markers), int), pd.Index(markers.names)
    for name, direction in (directions or {}).items():
        require_choice(f"The direction of {name!r}", direction, _SIGNS)
        signs[names.get_loc(find_name(name, names, "marker"))] = _SIGNS[direction]
    return signs


def sides_of(aucs: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Return each marker's stated sign, or else the one that its AUC for higher values favours."""
    return np.where(signs, signs, np.where(aucs < 0.5, -1, 1))


def best_markers(
    aucs: np.ndarray,
    signs: np.ndarray,
    top: int,
    values: np.ndarray,
    rows: np.ndarray,
    auc_of: AucOf,
) -> np.ndarray:
    """Return the places of the best markers, given their AUCs for higher values on ``rows``.

    A marker with gaps may owe its AUC to who lacks it. So the first place goes to the one that
    fewest rivals beat among the rows that have both, by ``auc_of(scores, rows)``.
    """
    sides = sides_of(aucs, signs)
    order = np.argsort(-(sides * (aucs - 0.5)).round(14), kind="stable")[: max(top, _MOST_RIVALS)]
    if not np.isnan(values[order[:_MOST_RIVALS]]).any():
        return order[:top]
    rivals = [marker for marker in order[:_MOST_RIVALS] if not np.isnan(aucs[marker])]
    present = {marker: ~np.isnan(values[marker, rows]) for marker in rivals}

    def loses(marker: int, rival: int) -> bool:
        if np.array_equal(present[marker], present[rival]):
            return rivals.index(rival) < rivals.index(marker)
        both = rows[present[marker] & present[rival]]
        auc, other = (auc_of(sides[which] * values[which], both) for which in (marker, rival))
        fewer = present[marker].sum() < present[rival].sum()
        return bool(auc < other - 1e-14 or (fewer and auc <= other + 1e-14))

    losses = []
    for marker in rivals:
        losses.append(sum(loses(marker, rival) for rival in rivals))
        if not losses[-1]:
            break
    first = int(np.argmin(losses)) if losses else 0
    return np.r_[order[first], np.delete(order, first)][:top]


def ranking_folds(sample: Sample, rng: Seed) -> Folds:
    """Make ten folds. With five, a weak but real marker would lose its place too often."""
    return resampler.stratified_folds(
        sample, 10, max(1, resampler.usual_repeats(sample.size) // 2), rng
    )


class BestMarkers:
    """The markers in the first ``top`` places, on all rows and in each training fold.

    ``aucs`` are for higher values: a row for all rows, and then one for each fold. The other
    arguments are those of `best_markers`.
    """

    def __init__(
        self,
        aucs: np.ndarray,
        signs: np.ndarray,
        top: int,
        values: np.ndarray,
        folds: Folds,
        auc_of: AucOf,
    ) -> None:
        self.values, self._folds, sides = values, folds, sides_of(aucs, signs)
        rows = chain([np.arange(values.shape[1])], (train for train, _ in folds.splits()))
        best_in = partial(best_markers, signs=signs, top=top, values=values, auc_of=auc_of)
        best = np.array([best_in(row, rows=used) for row, used in zip(aucs, rows, strict=True)])
        self.winners, self._fold_winners = best[0], best[1:]
        self._signs = np.take_along_axis(sides, best, axis=1)
        self._scores = 0.5 + sides[0] * (aucs[0] - 0.5)

    def agreement(self, place: int, marker: int | None = None) -> float:
        """Return the share of training folds that put a marker in a place; by default its own."""
        holder = self.winners[place] if marker is None else marker
        return float(np.mean(self._fold_winners[:, place] == holder))

    def scores(self, place: int) -> np.ndarray:
        """Return the values of the marker in a place, signed so that higher ones mean a case."""
        return self._signs[0, place] * self.values[self.winners[place]]

    def is_settled(self, place: int) -> bool:
        """Tell whether every training fold puts the same marker there, in the same direction."""
        return not np.ptp(self._signs[:, place]) and self.agreement(place) == 1

    def trials(
        self, place: int, trial: Callable[[np.ndarray, np.ndarray, np.ndarray], T]
    ) -> list[T]:
        """Return ``trial(scores, training rows, test rows)`` of each fold's marker in a place."""

        def of_fold(fold: int) -> T:
            scores = self._signs[1 + fold, place] * self.values[self._fold_winners[fold, place]]
            return trial(scores, *self._folds.split(fold))

        return for_each(of_fold, len(self._folds), 3 * self.values.shape[1], "Cross-validating")

    def bonferroni_level(self, auc: float, se: float) -> float:
        """Return Bonferroni's level for a chosen AUC's lower limit, given those that it was near.

        A marker that was lucky in the whole sample is lucky in every fold, which folds cannot show.
        """
        return 1 - 0.05 / max(int(np.count_nonzero(np.abs(self._scores - auc) <= 3 * se)), 1)


class BestOfTwoGroups(BestMarkers):
    """The best markers for cases against controls, under the outcome's design.

    ``folded`` has the table's rows to use, their samples as from `subjects_of`, and the folds.
    """

    def __init__(
        self,
        outcome: Outcome,
        markers: MarkerSet,
        signs: np.ndarray,
        top: int,
        folded: tuple[np.ndarray, Sample, Sample | None, Folds],
    ) -> None:
        rows, sample, adjusted, folds = folded
        values = markers.values.take(rows, axis=1)
        self.sample = adjusted or sample
        apparent = rank_outcome(outcome, markers)["auc"]
        aucs = np.tile(apparent, (1 + len(folds), 1))
        if adjusted is None:
            aucs[1:] = _training_aucs(values, sample, folds)
        else:  # each fold fits the adjustment again, for the markers that could win
            training = [train for train, _ in folds.splits()]
            contenders = np.argsort(-np.abs(apparent - 0.5))[: top + _MORE_CONTENDERS]
            contenders = contenders[~np.isnan(apparent[contenders])]

            def adjust(place: int) -> None:
                marker = contenders[place]
                scores = AdjustedScores(values[marker], adjusted, str(markers.names[marker]))
                aucs[1:, marker] = list(map(scores.auc, training))

            cost = len(training) * (20 * rows.size + 30_000)
            for_each(adjust, contenders.size, cost, "Cross-validating")
        super().__init__(aucs, signs, top, values, folds, partial(auc_among, self.sample))

    def judge(self, place: int, criteria: Sequence[Criterion]) -> list[CrossValidated]:
        """Try each fold's marker in this place on the rows held out, by each criterion."""
        trials = self.trials(place, partial(try_out, self.sample, criteria))
        return [CrossValidated.of(of_criterion) for of_criterion in zip(*trials, strict=True)]


def _training_aucs(values: np.ndarray, sample: Sample, folds: Folds) -> Any:
    """Return every marker's AUC, with a row per fold."""

    def of_fold(train: np.ndarray, test: np.ndarray, repeat: int) -> np.ndarray:
        return rank_markers(values.take(train, axis=1), sample.is_case[train])["auc"]

    if (sample.final_weight == 1).all():
        return folds.run(of_fold, values.size)
    weights = np.tile(sample.final_weight, (len(folds), 1))
    for weight, (_, test) in zip(weights, folds.splits(), strict=True):
        weight[test] = 0

    def of_marker(marker: int) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return Ranking.of(values[marker], sample.is_case, sample.role > 0).auc(weights)

    cost = 4 * weights.size + 30_000
    return np.transpose(for_each(of_marker, len(values), cost, "Cross-validating"))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RankingValidation(Result):
    """The selection bias of the best few of many markers; made by `validate_ranking`.

    Its figures belong to a place in the ranking, whichever marker a training fold puts there.
    """

    outcome: Outcome
    markers: MarkerSet
    signs: np.ndarray
    top: int
    selected: bool
    criterion: Criterion
    seed: int

    _heading = "The best {self.top} of {self.markers.values.shape[0]:,} markers, cross-validated"

    def _cross_validate(
        self, markers: MarkerSet, signs: np.ndarray, top: int
    ) -> BestOfTwoGroups | None:
        measured = self.outcome.has_outcome & ~np.isnan(markers.values).all(axis=0)
        if min(Sample.of(self.outcome, measured).group_units) < resampler.FEWEST_PER_GROUP:
            return None
        rows, sample, adjusted = subjects_of(self.outcome, measured, "the ranking", len(markers))
        folded = rows, sample, adjusted, ranking_folds(sample, self.seed)
        return BestOfTwoGroups(self.outcome, markers, signs, top, folded)

    @cached_property
    def _best(self) -> BestOfTwoGroups | None:
        return self._cross_validate(self.markers, self.signs, self.top)

    @cached_property
    def _was_a_choice(self) -> bool:
        """Yes/no tests that are all reported have no leader: their two rates are the answer."""
        graded = (np.unique(values[~np.isnan(values)]).size > 2 for values in self.markers.values)
        return self.selected or (len(self.markers) > 1 and any(graded))

    def correct(self, result: Corrected) -> Corrected:
        """Take the optimism of the selection off one marker's corrected rates too.

        Parameters
        ----------
        result : CutpointStudy or GreyZone
            Of one of the ``top`` markers.

        Returns
        -------
        CutpointStudy or GreyZone
            A study also gains the `validated_auc`. Where no marker was passed over, only the
            leading one was chosen, and the others keep their rates.
        """
        if isinstance(result, GreyZone):
            rule_out, rule_in = self._correct([result.rule_out, result.rule_in])
            return cast(Corrected, replace(result, rule_out=rule_out, rule_in=rule_in))
        by = result.by if self.place_of(result.curve) is None else "cross-validation of the ranking"
        cuts, auc = tuple(self._correct(result.cuts)), self.validated_auc(result.curve)
        return cast(Corrected, replace(result, cuts=cuts, by=by, validated_auc=auc))

    def place_of(self, curve: RocCurve) -> int | None:
        """Return a marker's place, from 0, if it was chosen for holding that place."""
        if not self._was_a_choice or (best := self._best) is None:
            return None
        winners = [str(self.markers.names[marker]) for marker in best.winners]
        if curve.name not in winners:
            raise refusal("not_among_the_best", curve=curve, top=self.top, winners=winners)
        place = winners.index(curve.name)
        return place if self.selected or not place else None

    def validated_auc(self, curve: RocCurve) -> Estimate | None:
        """Return the AUC to expect in new patients, if a choice may have biased the curve's AUC.

        That choice is of the marker, or else of a direction that the data leave uncertain.
        """
        best, place = self._best, self.place_of(curve)
        if place is None:
            if curve.direction_stated or not curve.p_value > _UNCERTAIN_DIRECTION:
                return None
            alone = MarkerSet([curve.name], curve.marker.values[None], {})
            best, place = self._cross_validate(alone, np.zeros(1, int), 1), 0
        if best is None:
            return None
        auc = curve.auc_estimate()
        if not best.is_settled(place):
            (judged,) = best.judge(place, [self.criterion.empirical])
            if np.isnan(judged.auc):
                return None
            auc = judged.auc_interval(curve.auc, curve.counts, 0.95, curve.ci_method)
        level = best.bonferroni_level(curve.auc, curve.se)
        low = curve.counts.auc_limits(level, closed_form(curve.ci_method))[0]
        # Folds that often pick a rival understate a marker that truly is the best.
        return Estimate(auc, (min(auc.low, low), max(auc.high, curve.auc_ci().high)), auc.se)

    def _correct(self, cuts: Sequence[Cutpoint]) -> list[Cutpoint]:
        best, place = self._best, self.place_of(cuts[0].curve)
        # Where every fold agrees, the bootstrap has seen every choice that matters.
        if best is None or place is None or best.agreement(place) == 1:
            return list(cuts)
        judged = best.judge(place, [cut.criterion for cut in cuts])
        if np.isnan(judged[0].auc):
            return list(cuts)
        crossed = [trial.correct(cut) for trial, cut in zip(judged, cuts, strict=True)]
        return list(map(_more_cautious, crossed, cuts))

    def to_frame(self) -> pd.DataFrame:
        """Return each place's marker, how often folds agree, and the place's held-out figures."""
        best: Any = self._best
        rows = []
        for place, winner in enumerate(best.winners if best else ()):
            row = {"marker": self.markers.names[winner], "agreement": best.agreement(place)}
            (judged,) = best.judge(place, [self.criterion])
            figures = attributes(judged, "auc sensitivity specificity")
            rows.append(row | {f"cv_{name}": value for name, value in figures.items()})
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="place"))


def _more_cautious(crossed: Cutpoint, resampled: Cutpoint) -> Cutpoint:
    """Keep the folds' wider intervals, but never correct by less than the bootstrap did."""
    assert crossed.corrected is not None
    if resampled.corrected is None or crossed.corrected.youden <= resampled.corrected.youden:
        return crossed
    lower = replace(crossed.corrected, estimated=resampled.corrected.estimated)
    return replace(crossed, corrected=lower)


@takes_data()
def validate_ranking(
    outcome: Any,
    markers: Any = None,
    *,
    top: int = 1,
    directions: Mapping[Any, str] | None = None,
    criterion: str | Criterion = "youden",
    rng: Seed = None,
    **keywords: Unpack[DataKeywords],
) -> RankingValidation:
    """Cross-validate the choice of the best markers, with their directions and thresholds.

    Parameters
    ----------
    outcome, markers, data, positive, negative
        As for `rocnb.screen`. Markers that under half of a group has take no place.
    top : int
        How many of the best markers are reported.
    directions : dict, optional
        ``"higher"`` or ``"lower"``, for markers whose direction was stated beforehand.
    criterion : str or Criterion
        For the rates in ``to_frame()``.
    **keywords
        The design, as for `rocnb.roc`. Each fold fits an adjustment again.

    Returns
    -------
    RankingValidation
        Its ``correct(study)`` corrects the cut-points of one of those markers.

    References
    ----------
    Ambroise C, McLachlan GJ. Selection bias in gene extraction on the basis of microarray
    gene-expression data. PNAS 2002;99:6562-6.

    Examples
    --------
    >>> import numpy as np, rocnb
    >>> ill, noise = np.arange(40) % 2, np.random.default_rng(1).normal(size=(40, 200))
    >>> best = rocnb.screen(ill, noise).index[0]
    >>> curve = rocnb.roc(ill, best, data=noise, direction="auto")
    >>> study = rocnb.validate_ranking(ill, noise, rng=1).correct(curve.study_cutpoints(rng=1))
    >>> study.validated["auc"] < curve.auc
    True
    """
    groups, table = outcome_and_markers(outcome, markers, keywords)
    top = min(check_count("top", top, 1, 1000), len(table))
    signs = signs_of(directions, table)
    competing = well_measured(groups, table, needed=top)
    return RankingValidation(
        outcome=groups,
        markers=table.subset(competing),
        signs=signs[competing],
        top=top,
        selected=top < len(table),
        criterion=as_criterion(criterion),
        seed=one_seed(rng),
    )
