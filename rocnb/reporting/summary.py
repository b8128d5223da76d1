"""`rocnb summary`: the quick part of results.json, and its text from summary.j2."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import rocnb
from rocnb.cohorts.cohort import Cohort
from rocnb.cohorts.kinds import ReaderCohort, StagedCohort
from rocnb.cohorts.summaries import DESIGN_NOTES, prespecified_records
from rocnb.errors import spelled
from rocnb.kernels.runtime import in_threads
from rocnb.options.commands import ReportOptions, given
from rocnb.options.declaration import declared
from rocnb.options.groups import DataOptions
from rocnb.reporting.checks import check_options, primary_criterion
from rocnb.reporting.document import add_results
from rocnb.show import telling
from rocnb.show.exhibits import Table
from rocnb.show.wording import printable
from rocnb.stats.core.results import flattened
from rocnb.stored.strict_json import RESULTS_FORMAT

# With the data options, these are the ones that a summary uses. It names any other that is given.
_USED = (
    "criterion",
    "minimum",
    "cost_fn",
    "cost_fp",
    "prevalence",
    "threshold",
    "partial",
    "log",
    "smooth",
    "reference",
    "margin",
)
MOST_ROWS = 50


def _markers(cohort: Cohort, settings: Mapping[str, Any]) -> dict[str, Any]:
    figures = rocnb.apparent_figures(cohort, primary_criterion(settings))
    markers = figures["markers"]
    fixed = cohort.prespecified(settings["threshold"], prevalence=settings["prevalence"])
    for name, record in prespecified_records(fixed).items():
        markers[name] |= record
    for curve in cohort.curves:
        if settings["log"] and not curve.is_yes_no:
            markers[curve.name]["tests"] = rocnb.compare_groups(curve, log=True).record()
        if partial := settings["partial"]:
            markers[curve.name]["partial_auc"] = curve.partial_auc(specificity=partial)
            markers[curve.name]["mcclish"] = curve.partial_auc(
                specificity=partial, standardize=True
            )
    return figures


def _of_two_groups(cohort: Cohort, settings: Mapping[str, Any]) -> dict[str, Any]:
    jobs: list[Any] = [lambda: _markers(cohort, settings)]
    jobs += [cohort.nested_test] if cohort.base and not cohort.risks else []
    results, *nested = in_threads(operator.call, jobs)
    results["detailed"] = [curve.name for curve in cohort.curves]
    # The best few of many markers are flattered too much to print without their validated AUCs.
    areas = cohort.areas if cohort.selected else cohort.imputed
    for name, record in areas(rng=settings["seed"]).record().items():
        results["markers"][name] |= record
    if horizons := cohort.by_horizon():
        results["follow_up"] = horizons.record("horizons")
    comparisons = {
        "comparison": cohort.comparison(reference=settings["reference"]),
        "subgroups": cohort.subgroup_comparison(),
        "test_comparison": cohort.test_comparison(settings["threshold"]),
        "test_subgroups": cohort.tests_by_subgroup(settings["threshold"]),
        "non_inferiority": cohort.non_inferiority(settings["reference"], settings["margin"]),
    }
    for key, tests in comparisons.items():
        if tests is not None:
            results[key] = ({"by": cohort.by} if "subgroups" in key else {}) | tests.record()
    if cohort.risks:
        options = {name: settings[name] for name in ("prevalence", "cuts", "lr", "n_boot")}
        results["added_value"] = cohort.added_value(**options, rng=settings["seed"]).record()
    elif nested:
        results["added_value"] = nested[0].record()
    if cohort.validation:
        seeded = {name: settings[key] for name, key in (("n_boot", "n_boot"), ("rng", "seed"))}
        criterion, reference = primary_criterion(settings), settings["reference"]
        found = cohort.cutpoints(criterion, threshold=settings["threshold"], others=(), **seeded)
        frozen = cohort.frozen(found, reference=reference, rng=settings["seed"])
        options = {"prevalence": criterion.prevalence, "reference": reference, **seeded}
        results["validation"] = rocnb.validate(frozen, cohort.validation, **options).record()
    return results


def _of_classes(cohort: StagedCohort) -> dict[str, Any]:
    stages = cohort.stages(validate=False)
    results = cohort.figures(stages)
    for one in stages:
        if one.cutpoints is not None:
            results["stages"][one.name]["cutpoints"] = one.cutpoints.record(resampled=False)
    return results


def summarise(data: Any, settings: Mapping[str, Any]) -> tuple[Cohort, dict[str, Any]]:
    """Return a table's cohort and its apparent figures."""
    check_options(settings)
    data_options = declared(DataOptions)
    cohort = rocnb.cohort(data, **{name: settings[name] for name in data_options})
    results = {"format": RESULTS_FORMAT, **cohort.record()}
    if isinstance(cohort, StagedCohort):
        results |= _of_classes(cohort)
    elif isinstance(cohort, ReaderCohort):
        study = cohort.readers(settings["threshold"], settings["margin"], settings["reference"])
        results["readers"] = study.record()
    else:
        add_results(results, _of_two_groups(cohort, settings))
    if cohort.described:
        results["characteristics"] = rocnb.characteristics(cohort).to_dict("records")
    results["unused_options"] = [
        name for name in given(ReportOptions, settings) if name not in (*data_options, *_USED)
    ]
    return cohort, results


def _rules(results: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return a row for each marker's primary cut-point, and for each pre-specified threshold."""
    rows = []
    for name, marker in list(results.get("markers", {}).items())[:MOST_ROWS]:
        figures = {key: marker[key] for key in marker if key != "cutpoints"}
        chosen = marker["cutpoints"].get(results["criterion"])
        for table in filter(None, [chosen, *marker.get("all_prespecified", ())]):
            notes = [*marker["notes"], *table.get("notes", ())]
            about = {"marker": name, "is_fixed": table is not chosen, "notes": notes}
            rows.append(flattened(figures) | flattened(table) | about)
    return rows


def summary_text(cohort: Cohort, results: Mapping[str, Any]) -> str:
    """Return how the file was read, a row per marker, the comparisons and the notes."""
    parts: list[str] = []

    def table(title: str, rows: Sequence[Any], columns: Mapping[str, str], labels: int = 1) -> None:
        rows = list(rows)
        more = f"These are the first {MOST_ROWS} of {len(rows):,}; --json gives all."
        shown = Table(None, title, rows=rows[:MOST_ROWS], columns=columns, label_columns=labels)
        shown.footnote = more if rows[MOST_ROWS:] else ""
        for cells in shown.cells.values():  # as they would be typed
            cells[:] = (cell.replace("≥", ">=").replace("≤", "<=") for cell in cells)
        parts.append(repr(shown))

    def lines(*sentences: Any) -> None:
        written = dict.fromkeys(map(telling.one_paragraph, sentences))
        parts.append("\n".join(filter(None, written)))

    with telling.speaking_of(cohort):
        names: dict[str, Any] = {
            "table": table,
            "lines": lines,
            "flat": flattened,
            "spelled": spelled,
        }
        names |= {"results": results, "rules": _rules(results), "design_notes": DESIGN_NOTES}
        telling.fill(telling.template_text("summary.j2") or "", names)
    return printable("\n\n".join(filter(None, parts))) + "\n"
