"""Where this report helps with each item of STARD 2015 and TRIPOD+AI. It claims no compliance."""

from typing import Any

FILLED, PARTIAL, AUTHOR = "filled", "partial", "left to the author"
Row = tuple[str, str, str, str]  # items, topic, status, what is there or needed


def stard_map(results: dict[str, Any]) -> list[Row]:
    """Return the rows for single markers."""
    markers = [results["markers"][name] for name in results["detailed"]]
    gaps = any(marker["n_dropped"] for marker in markers)
    accuracy = FILLED if all("validated" in marker for marker in markers) else PARTIAL
    by = results.get("subgroups", {}).get("by")
    return [
        (
            "1, 2",
            "Title and abstract",
            PARTIAL,
            "The summary has the sizes and estimates; add the design.",
        ),
        ("3–11", "Background, design, participants, test and reference standard", AUTHOR, ""),
        (
            "12a",
            "Cut-offs of the index test",
            PARTIAL,
            "Rules are stated as pre-specified or exploratory; add the rationale.",
        ),
        ("12b, 13", "Cut-offs of the reference standard; blinding", AUTHOR, ""),
        ("14", "Methods for estimating accuracy", FILLED, "Methods."),
        (
            "15",
            "Indeterminate results",
            PARTIAL,
            "Censored results are counted; say how other unclear results were entered.",
        ),
        (
            "16",
            "Missing data",
            PARTIAL if gaps else FILLED,
            "Counted by group; add the reasons." if gaps else "None in the table.",
        ),
        (
            "17",
            "Variability of accuracy",
            PARTIAL if by else AUTHOR,
            f"Subgroups of {by}; say whether they were pre-specified."
            if by
            else "No subgroups were asked for.",
        ),
        (
            "18",
            "Intended sample size",
            AUTHOR,
            "Give the plan made beforehand, not a power computed afterwards.",
        ),
        ("19", "Flow of participants", PARTIAL, "From the table onward; add those screened."),
        (
            "20",
            "Baseline characteristics",
            PARTIAL,
            "The markers by group; add other characteristics.",
        ),
        ("21, 22", "Severity, other diagnoses, time between tests", AUTHOR, ""),
        ("23", "Cross tabulation and distributions", accuracy, "ROC basics and Cut-points."),
        ("24", "Estimates of accuracy and their precision", accuracy, "ROC basics and Cut-points."),
        ("25", "Adverse events", AUTHOR, ""),
        (
            "26",
            "Limitations",
            PARTIAL,
            "Statistical cautions are in the summary; add bias and generalisability.",
        ),
        ("27–30", "Implications, registration, protocol and funding", AUTHOR, ""),
    ]


def tripod_map(results: dict[str, Any]) -> list[Row]:
    """Return the rows for panels and models, if the report has any."""
    if "panels" not in results and "added_value" not in results:
        return []
    risks, by = "added_value" in results, "subgroups" in results
    return [
        (
            "1, 3–6, 8, 9",
            "Title, background, data, participants, outcome and predictors",
            AUTHOR,
            "",
        ),
        ("2", "Abstract", PARTIAL, "The summary has the sizes and estimates."),
        (
            "7, 11",
            "Data preparation and missing data",
            PARTIAL,
            "Handling is stated; add the reasons.",
        ),
        ("10", "Sample size", AUTHOR, ""),
        ("12a–c, 12e, 12g", "Model building, validation and measures", FILLED, "Methods."),
        (
            "12d, 23b",
            "Heterogeneity across clusters",
            PARTIAL if by else AUTHOR,
            "Single markers by subgroup." * by,
        ),
        ("12f, 24", "Model updating", AUTHOR, "No model was updated."),
        (
            "13, 14, 16, 17",
            "Class imbalance, fairness, differences between data sets, ethics",
            AUTHOR,
            "",
        ),
        ("15", "Model output and thresholds", PARTIAL, "Thresholds are stated; add the rationale."),
        ("18a–d, 19", "Funding, conflicts, protocol, registration, public involvement", AUTHOR, ""),
        (
            "18e, 18f",
            "Data and code sharing",
            PARTIAL,
            "Provenance and report.ipynb; say where they are available.",
        ),
        (
            "20, 21",
            "Participants and numbers analysed",
            PARTIAL,
            "Flow and numbers; add other characteristics.",
        ),
        (
            "22",
            "Full model",
            FILLED if "panels" in results or results["added_value"]["fitted"] else AUTHOR,
            "The rules folder. " * ("panels" in results)
            + "tables/models.csv." * results.get("added_value", {}).get("fitted", False),
        ),
        (
            "23a",
            "Performance",
            FILLED if risks else PARTIAL,
            "Added value."
            if risks
            else "Cross-validated, without intervals; a score is not a calibrated risk.",
        ),
        ("26", "Limitations", PARTIAL, "Statistical cautions are in the summary."),
        ("25, 27", "Interpretation and use", AUTHOR, ""),
    ]
