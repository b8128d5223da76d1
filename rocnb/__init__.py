"""ROC analysis and validated cut-points. docs/api.md lists the public names."""

from importlib import import_module
from typing import Any

from rocnb.errors import InputError, ReportError

__version__ = "0.1.0"

# Loaded on first use, so that importing rocnb costs nothing.
_MODULES = {
    "auc": "stats.roc",
    "roc": "stats.roc",
    "two_by_two": "stats.accuracy",
    "compare": "stats.comparison",
    "compare_all": "stats.comparison",
    "sample_size_auc": "stats.sample_size",
    "sample_size_paired": "stats.sample_size",
    "sample_size_precision": "stats.sample_size",
    "screen": "stats.screening",
    "combine": "stats.panels",
    "select_markers": "stats.panels",
    "validate": "stats.validation",
    "nri": "stats.reclassification",
    "added_value": "stats.added_value",
    "compare_risks": "stats.added_value",
    "ranked_roc": "stats.hit_lists",
    "compare_ranked": "stats.ranked",
    "read_table": "files.table",
    "load_rule": "files.rule_file",
    "load_dataset": "resources",
    "report": "reporting.table_report",
    "batch": "reporting.batch",
}
__all__ = ["InputError", "ReportError"]
__all__ += _MODULES


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rocnb' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"rocnb.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
