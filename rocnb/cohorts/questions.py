"""The questions that a report asks of a cohort, each answered with every safe default applied."""

# Each method is of a Cohort, which mypy does not let a base class say.
# mypy: disable-error-code="misc"

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rocnb.cohorts import by_marker as each_marker
from rocnb.cohorts.cutpoints import Cutpoints
from rocnb.cohorts.summaries import fixed_tests, in_subgroups, yes_no_tests
from rocnb.criteria import FIVE
from rocnb.errors import InputError, require_fraction, spelled
from rocnb.stats.comparisons import api
from rocnb.stats.comparisons.api import MultipleComparison
from rocnb.stats.comparisons.pairing import ComparisonTable
from rocnb.stats.comparisons.rates import (
    SubgroupComparison,
    compare_subgroups,
    compare_tests_by_subgroup,
)
from rocnb.stats.core.results import Estimate, Seed, one_seed
from rocnb.stats.curves.accuracy import Prevalence
from rocnb.stats.curves.imputed import Imputed, impute_aucs
from rocnb.stats.curves.roc_curve import RocCurve
from rocnb.stats.cutpoints.criteria import Criterion, as_criterion
from rocnb.stats.cutpoints.zones import GreyZone
from rocnb.stats.panels.api import fit_panels
from rocnb.stats.panels.panel import Panels
from rocnb.stats.panels.ranking import RankingValidation, validate_ranking
from rocnb.stats.risks.api import added_value, compare_risks, nested_test
from rocnb.stats.risks.assessment import AddedValue
from rocnb.stats.risks.nested_models import NestedTest
from rocnb.stats.risks.terms import as_numbers

if TYPE_CHECKING:
    from rocnb.cohorts.cohort import Cohort


def fixed_seed(rng: Seed) -> int:
    """Return a whole number for a seed, so that every marker gets the same draws from it."""
    return rng if isinstance(rng, int) else one_seed(rng)


class Questions:
    """The methods of `Cohort` that analyse it."""

    by_marker = each_marker.by_marker
    areas = each_marker.areas
    group_tests = each_marker.group_tests
    average_precisions = each_marker.average_precisions
    partial_areas = each_marker.partial_areas
    incidence = each_marker.incidence
    hazard_ratios = each_marker.hazard_ratios
    concordance = each_marker.concordance
    by_horizon = each_marker.by_horizon

    def _choice(self: "Cohort", seed: int) -> RankingValidation:
        if seed not in self._choices:
            self._choices[seed] = validate_ranking(
                self.outcome, self.markers, top=self.top, directions=self.directions, rng=seed
            )
        return self._choices[seed]

    def validated_aucs(self: "Cohort", *, rng: Seed = None) -> dict[str, Estimate]:
        """Return the cross-validated AUC of each marker whose own a choice may have flattered.

        Those are the leading marker, any that were picked from more, and any whose direction came
        from the data and is uncertain.
        """
        choice = self._choice(fixed_seed(rng))
        aucs = {curve.name: choice.validated_auc(curve) for curve in self.ranked}
        return {name: auc for name, auc in aucs.items() if auc is not None}

    def imputed(self: "Cohort", *, rng: Seed = None) -> Imputed:
        """Return the AUC after multiple imputation of each marker that over 5% of a group lacks.

        Gaps are filled from the outcome, the detailed markers and the cohort's other columns.

        Examples
        --------
        >>> import rocnb
        >>> adults = rocnb.cohort("nhanes_diabetes", markers=["bmi", "waist"])
        >>> adults.imputed(rng=1).to_frame().columns.tolist()
        ['auc', 'auc_low', 'auc_high']
        """
        names = [name for name in self.other_columns if name not in self.markers.names]
        others = [
            row for name in names for row in as_numbers(self.column(name), name in self.categorical)
        ]
        shape = len(others), self.outcome.is_case.size
        return impute_aucs(self.outcome, self.directed_markers(), np.reshape(others, shape), rng)

    def cutpoints(
        self: "Cohort",
        criterion: str | Criterion = "youden",
        *,
        threshold: Any = None,
        others: Sequence[str | Criterion] = FIVE,
        n_boot: int = 2000,
        rng: Seed = None,
    ) -> Cutpoints:
        """Choose each detailed marker's cut-point, and correct its rates for every choice made.

        Those are the threshold, any direction from the data, and the marker's having led.

        Parameters
        ----------
        criterion : str or Criterion
            The primary one. Its prevalence gives predictive values.
        threshold : optional
            Thresholds that were fixed beforehand, as for `prespecified`.
        others : sequence of str or Criterion
            Further criteria, as for `RocCurve.study_cutpoints`.

        Examples
        --------
        >>> import rocnb
        >>> best = rocnb.cohort("wdbc").cutpoints(rng=1).to_frame().iloc[0]
        >>> bool(best["corrected_sensitivity"] < best["sensitivity"])
        True
        """
        primary, seed = as_criterion(criterion), fixed_seed(rng)
        studies = {
            curve.name: self._choice(seed).correct(
                curve.study_cutpoints(primary, others=others, n_boot=n_boot, rng=seed)
            )
            for curve in self.with_thresholds
        }
        return Cutpoints(
            criterion=primary,
            curves=self.ranked,
            studies=studies,
            yes_no=yes_no_tests(
                self, self._choice(seed), prevalence=primary.prevalence, n_boot=n_boot, rng=seed
            ),
            prespecified=self.prespecified(threshold, prevalence=primary.prevalence),
            validated_aucs=self.validated_aucs(rng=seed),
        )

    def grey_zones(
        self: "Cohort",
        sensitivity: float = 0.9,
        specificity: float = 0.9,
        *,
        n_boot: int = 2000,
        rng: Seed = None,
    ) -> each_marker.ByMarker:
        """Return each marker's thresholds for ruling out and ruling in, with corrected rates."""
        seed = fixed_seed(rng)
        require_fraction("sensitivity", sensitivity, ends=True)
        require_fraction("specificity", specificity, ends=True)

        def zone(curve: RocCurve) -> GreyZone:
            rates = {"sensitivity": sensitivity, "specificity": specificity}
            return self._choice(seed).correct(curve.grey_zone(**rates, n_boot=n_boot, rng=seed))

        return self.by_marker(zone, self.with_thresholds)

    def comparison(
        self: "Cohort",
        *,
        reference: Any = None,
        specificity: Any = None,
        n_boot: int = 2000,
        rng: Seed = None,
    ) -> MultipleComparison | None:
        """Compare the AUCs of the detailed markers, the leading one first; None if there is one.

        A ``reference`` marker comes last, so that it is subtracted from each of the others. With
        a range of ``specificity``, their partial areas are compared, where all can be.
        """
        curves = self.ranked
        if reference is not None:
            standard = self.curve(reference)
            curves = [*(curve for curve in curves if curve is not standard), standard]
        if len(curves) < 2 or (specificity and not all(each.can_be_resampled for each in curves)):
            return None
        return api.compare_all(
            curves, distribution="auto", specificity=specificity, n_boot=n_boot, rng=rng
        )

    def curve_comparison(
        self: "Cohort", *, only_crossing: bool = False, n_boot: int = 2000, rng: Seed = None
    ) -> ComparisonTable | None:
        """Compare the whole curves of the detailed markers, as `rocnb.compare_curves` does.

        With ``only_crossing``, there is no answer unless some pair differs.
        """
        graded = [curve for curve in self.ranked if not curve.is_yes_no]
        tests = api.compare_curves(graded, only_crossing=only_crossing, n_boot=n_boot, rng=rng)
        has_answer = (tests.table["p_holm"] < 0.05).any() if only_crossing else len(tests.table)
        return tests if has_answer else None

    def non_inferiority(
        self: "Cohort", reference: str | None, margin: float | None
    ) -> ComparisonTable | None:
        """Test that each other marker's AUC is less than ``margin`` below the reference's."""
        if reference is None or margin is None:
            return None
        return api.non_inferiority(self.curves, self.curve(reference), margin=margin)

    def subgroup_comparison(self: "Cohort") -> SubgroupComparison | None:
        """Test whether each detailed marker's AUC differs between the subgroups of ``by``."""
        if self.by is None:
            return None
        return compare_subgroups({curve.name: self.subgroups(curve) for curve in self.ranked})

    def test_comparison(self: "Cohort", threshold: Any = None) -> ComparisonTable | None:
        """Compare the rates of `rocnb.fixed_tests` with each other; None without two of them."""
        tests = fixed_tests(self, threshold)
        return api.compare_tests(tests) if len(tests) > 1 else None

    def tests_by_subgroup(self: "Cohort", threshold: Any = None) -> ComparisonTable | None:
        """Compare the rates of each of `rocnb.fixed_tests` between the subgroups of ``by``."""
        tests = fixed_tests(self, threshold) if self.by else None
        return compare_tests_by_subgroup(in_subgroups(self, tests)) if tests else None

    def panels(
        self: "Cohort",
        criterion: str | Criterion = "youden",
        *,
        reference: str | None = None,
        also: Sequence[str] = ("su_liu", "logistic"),
        penalty: float = 0.01,
        max_markers: int = 10,
        log: bool = False,
        rng: Seed = None,
    ) -> Panels:
        """Fit and cross-validate the panels, as `rocnb.fit_panels` does.

        Skewed markers are taken as logarithms, or with ``log`` all that are positive.
        """
        return fit_panels(
            self.outcome,
            self.markers,
            directions=self.directions,
            reference=reference,
            also=also,
            criterion=criterion,
            penalty=penalty,
            max_markers=max_markers,
            log=log or "auto",
            rng=rng,
        )

    def frozen(
        self: "Cohort",
        found: Cutpoints,
        panels: Panels | None = None,
        *,
        reference: str | None = None,
        rng: Seed = None,
    ) -> dict[str, Any]:
        """Return all that can be tried on other patients, by name, for `rocnb.validate`.

        That is the rules of ``found``, with pre-specified ones first and one for the ``reference``,
        those of the ``panels``, and with a ``base`` both models.
        """
        order = list(found.first_rules)
        useful = [one for one in found.frozen.items() if one[1].markers[0] in order]
        rules = sorted(useful, key=lambda one: not one[0].startswith("prespecified"))
        frozen: dict[str, Any] = dict(sorted(rules, key=lambda one: order.index(one[1].markers[0])))
        if reference is not None and (curve := self.curve(reference)).name not in order:
            frozen["reference"] = curve.cutpoint(found.criterion).freeze(rng=rng)
        frozen |= panels.frozen if panels else {}
        if self.base:  # the models and their cross-validation need no resamples
            prevalence = found.criterion.prevalence
            frozen |= self.added_value(prevalence=prevalence, n_boot=2, rng=rng).freeze()
        return frozen

    def _models(self: "Cohort") -> dict[str, Any]:
        if not self.base:
            raise InputError(f"Name what is known without the markers, with {spelled('base')}.")
        columns = {"base": self.base, "added": self.markers, "categorical": self.categorical}
        return columns | {"data": self.frame, "log": "auto", "splines": True, "test": "score"}

    def nested_test(self: "Cohort") -> NestedTest:
        """Test what the markers add to the ``base`` model, by the score test.

        Skewed columns are taken as logarithms, and the base's amounts get splines. With follow-up,
        the test is of the risk by the horizon.

        Examples
        --------
        >>> import rocnb
        >>> test = rocnb.cohort("nhanes_diabetes", base="age", markers="hba1c").nested_test()
        >>> test.test_name, len(test.knots["age"])
        ('score test', 6)
        """
        return nested_test(self.outcome, **self._models())

    def added_value(
        self: "Cohort",
        *,
        prevalence: Prevalence = None,
        cuts: Sequence[float] | None = None,
        lr: float | Sequence[float] | None = None,
        n_boot: int = 2000,
        rng: Seed = None,
    ) -> AddedValue:
        """Give all the evidence on the models of `nested_test`, or on the given ``risks``.

        The options are those of `rocnb.added_value`.
        """
        if self.risks:
            assess = partial(compare_risks, self.outcome, *self.risks, data=self.frame)
        else:
            assess = partial(added_value, self.outcome, **self._models())
        return assess(prevalence=prevalence, cuts=cuts, lr=lr, n_boot=n_boot, rng=rng)
