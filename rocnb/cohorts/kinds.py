"""Cohorts of other kinds: with several classes, or with cases that several readers rated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rocnb.cohorts.cohort import Cohort
from rocnb.columns.marker import Marker
from rocnb.columns.outcome import refuse_beside_classes
from rocnb.errors import InputError, refusal, spelled
from rocnb.names import as_list, find_name, split_entry
from rocnb.stats.comparisons.curves import check_margin
from rocnb.stats.comparisons.readers import ALGORITHM, Ratings, analyse
from rocnb.stats.core.models import ClassSample
from rocnb.stats.core.results import Seed, one_seed
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.panels.preparation import well_measured
from rocnb.stats.panels.ranking import signs_of
from rocnb.stats.stages.multiclass import Multiclass, build_multiclass
from rocnb.stats.stages.selection import mean_auc_among, mean_aucs, validate_selection

NOT_WITH_CLASSES = """positive negative by base risks validation validation_where time horizon
    competing adjust"""
NOT_WITH_READERS = """groups long classes by base risks validation validation_where weight strata
    count time adjust prevalence partial smooth"""


@dataclass(frozen=True, eq=False, repr=False)
class StagedCohort(Cohort):
    """What `rocnb.cohort` returns for ``classes``.

    Whatever needs two groups, such as ``curves``, sets the first class against all later ones.

    Attributes
    ----------
    scores : bool
        The markers are a score for each class, and are judged together.
    """

    scores: bool = field(default=False, kw_only=True)

    @property
    def selected(self) -> bool:
        return not self.scores and super().selected

    @cached_property
    def sample(self) -> ClassSample:
        """The rows that have a class."""
        return ClassSample.of(self.outcome)

    @property
    def classes(self) -> pd.Series:
        """The number of subjects in each class, by its label."""
        assert self.outcome.classes is not None
        return pd.Series(map(self.sample.tally, self.sample.groups), self.outcome.classes.labels)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Every marker's mean ``auc`` for higher values, and its ``score`` in either direction."""
        aucs = mean_aucs(self.outcome, self.markers)
        table = pd.DataFrame({"auc": aucs}, pd.Index(self.markers.names, name="marker"))
        table["score"] = np.maximum(aucs, 1 - aucs)
        table["direction"] = np.where(aucs < 0.5, "lower", "higher")
        return table.iloc[np.argsort(-table["score"].round(14).to_numpy(), kind="stable")]

    @cached_property
    def ranked(self) -> list[RocCurve]:
        if self.scores:
            return self.curves
        aucs = self.ranking["auc"].reindex(self.markers.names).to_numpy()
        return self._best_curves(aucs, ClassSample.of(self.outcome, slice(None)), mean_auc_among)

    def directed_markers(self) -> list[tuple[Marker, str]]:
        stages = [] if self.scores else self.stages(validate=False)
        return [(one.markers[0], one.direction) for one in stages]

    def stages(
        self, *, n_boot: int = 2000, rng: Seed = 0, validate: bool = True
    ) -> list[Multiclass]:
        """Return `rocnb.multiclass` of each detailed marker, the best first; of scores, the one.

        Parameters
        ----------
        validate : bool
            If the markers were picked from several, cross-validate that choice too.
        """
        seed, names = one_seed(rng), self.markers.names
        if self.scores:
            directions = {self.directions.get(name, "higher") for name in names}
            if len(directions) > 1:
                raise InputError(f"Give all the scores to {spelled('lower')}, or none of them.")
            scores = [self.markers.marker(place) for place in range(len(names))]
            return [build_multiclass(self.outcome, scores, directions.pop())]
        results = [
            build_multiclass(
                self.outcome,
                [curve.marker],
                self.directions.get(curve.name, "auto"),
                n_boot=n_boot,
                seed=seed,
            )
            for curve in self.ranked
        ]
        if len(names) > 1 and validate:
            competing = well_measured(self.outcome, self.markers, self.top)
            chosen = len(results) if self.selected else 1
            signs = signs_of(self.directions, self.markers)[competing]
            results[:chosen] = validate_selection(
                results[:chosen], self.markers.subset(competing), signs, seed
            )
        return results

    def figures(self, stages: Sequence[Multiclass]) -> dict[str, Any]:
        """Return what `stages` adds to results.json, apart from the cut-points."""
        records = {one.name: one.record() for one in stages}
        return {"stages": records, "detailed": list(records)}

    def record(self) -> dict[str, Any]:
        record = super().record()
        record["data"]["classes"] = [
            {"label": one, "n": size} for one, size in self.classes.items()
        ]
        return record

    def _title(self) -> str:
        sizes = ", ".join(f"{label} ({size:,})" for label, size in self.classes.items())
        return f"{self.name}: {self.outcome.name} = {sizes}"


def for_classes(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the data options with any scores as the markers, or refuse those that do not fit."""
    if settings["classes"]:
        refuse_beside_classes({name: settings[name] for name in NOT_WITH_CLASSES.split()})
    if not (scores := settings["scores"]):
        return settings
    if settings["markers"] or settings["top"] or len(set(scores)) != len(settings["classes"] or ()):
        raise refusal("scores_per_class")
    return settings | {"markers": scores}


@dataclass(frozen=True, eq=False, repr=False)
class ReaderCohort(Cohort):
    """What `rocnb.cohort` returns for ``reader``: a row for each case, and no pooled curve."""

    ratings: Ratings = field(kw_only=True)
    curves = ranked = property(lambda self: [])
    gaps = property(lambda self: pd.DataFrame())

    def curve(self, marker: Any) -> Any:
        raise InputError("The readers' ratings cannot be pooled. Use the cohort's readers().")

    as_arguments = curve  # type: ignore[assignment]

    def readers(self, threshold: Any = None, margin: Any = None, reference: Any = None) -> Any:
        """Return `rocnb.readers`, with the options of these names as docs/commands.md has them."""
        (name,) = self.markers.names
        entries = as_list(threshold.values() if isinstance(threshold, dict) else threshold)
        if len(entries) > 1 or (entries and name not in self.directions):
            raise refusal("one_threshold_for_readers", name=name)
        value = split_entry(str(entries[0]), [name])[1] if entries else None
        study = analyse(self.outcome, self.ratings, self.directions.get(name, "auto"), value)
        if margin is None:
            return study
        pairs = study.auc.differences.drop(columns=["low", "high", "p_holm"])
        if pairs.empty:
            raise InputError(f"A margin needs {spelled('modality')} or {spelled('standalone')}.")
        reverse = pairs.rename(columns={"first": "second", "second": "first"})
        reverse["difference"] *= -1
        seconds = [label for label in self.ratings if label != ALGORITHM]
        seconds = seconds if reference is None else [find_name(str(reference), seconds, "modality")]
        tests = pd.concat([pairs, reverse]).query("second in @seconds")
        t = (tests["difference"] + check_margin(margin)) / tests["se"].where(tests["se"] > 0)
        p = (special.stdtr(tests["df"], -t) * tests.index.nunique()).clip(upper=1)  # Bonferroni
        tests = tests.assign(margin=margin, p_value=p, non_inferior=p < 0.025)
        return replace(study, non_inferiority=tests.reset_index(drop=True))


def check_reader_options(settings: Mapping[str, Any]) -> None:
    """Refuse a reader study that is half stated, or that has a design of another kind too."""
    given = {name for name, value in settings.items() if value is not None}
    if given & {"reader", "case", "modality", "standalone"} and not given >= {"reader", "case"}:
        raise InputError(f"A reader study needs both {spelled('reader')} and {spelled('case')}.")
    if "reader" in given and (others := given.intersection(NOT_WITH_READERS.split())):
        raise InputError(f"{spelled(min(others))} cannot be used with {spelled('reader')}.")
