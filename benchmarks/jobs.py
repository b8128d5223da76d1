"""The jobs, on simulated data.

A contender prepares its data and returns the call to be timed, which returns the job's answer.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import rocnb


@dataclass(frozen=True)
class Job:
    """``required`` is the least ratio of the fastest peer's time to ours, or else our seconds."""

    title: str
    contenders: dict[str, Callable]
    required: float
    tolerance: float = 1e-9


class SelfTimed(tuple):
    """(seconds, answer) from a peer that times itself, to leave out its start-up."""


def markers(rows: int, count: int = 1, shape: str = "normal", shift: float = 1.0) -> tuple:
    rng = np.random.default_rng(rows)
    y = rng.random(rows) < 0.3
    columns = [rng.normal(size=rows) + shift * y / (1 + k / 4) for k in range(count)]
    if shape == "ties":
        columns[0] = columns[0].round(1)
    elif shape == "sorted":
        order = np.argsort(columns[0])
        y, columns[0] = y[order], columns[0][order]
    elif shape == "outliers":
        columns[0][:4] = 1e300, -1e300, np.inf, -np.inf
    elif shape == "E-values":
        columns[0] = 10 ** np.clip(30 * columns[0] - 150, -300, 0)
    return y, *columns


def auc_by(library: str, rows: int, shape: str = "normal") -> Callable:
    y, x = markers(rows, shape=shape)
    if library == "rapidstats":
        import rapidstats

        return lambda: rapidstats.metrics.roc_auc(y, x)
    if library == "scors":
        import scors

        return lambda: scors.roc_auc(y, x)
    return lambda: rocnb.auc(y, x)


def in_r(data: tuple, call: str, folder: Path) -> Callable:
    """Time an expression with pROC, on the columns y, a and b."""
    np.array(data, float).tofile(folder / "data.bin")
    script = f"""
    suppressMessages(library(pROC)); set.seed(1)
    d <- matrix(readBin("data.bin", "double", {len(data) * len(data[0])}), ncol = {len(data)})
    curve <- function(k) roc(d[, 1], d[, k], levels = c(0, 1), direction = "<")
    seconds <- system.time(answer <- {call})[["elapsed"]]
    cat(sprintf("%.15g", c(seconds, answer)))"""

    def run() -> SelfTimed:
        seconds, *answer = map(
            float, subprocess.check_output(["Rscript", "-e", script], cwd=folder).split()
        )
        return SelfTimed((seconds, answer))

    return run


def delong_by(library: str, folder: Path) -> Callable:
    y, a, b = markers(1_000_000, 2)
    if library == "pROC":
        return in_r((y, a, b), 'roc.test(curve(2), curve(3), method = "delong")$statistic', folder)
    if library == "pauc":
        import pauc

        return lambda: pauc.compare(*(pauc.ROC(y, x, direction="<") for x in (a, b))).stat
    return lambda: rocnb.compare(rocnb.roc(y, a), rocnb.roc(y, b)).statistic


def bootstrap_by(library: str, folder: Path) -> Callable:
    y, x = markers(10_000)
    if library == "pROC":
        return in_r((y, x), 'ci.auc(curve(2), method = "bootstrap", progress = "none")[-2]', folder)
    if library == "rapidstats":
        import rapidstats

        return lambda: rapidstats.Bootstrap(2000, seed=1).roc_auc(y, x)[::2]
    return lambda: rocnb.roc(y, x).auc_ci(method="bootstrap", rng=1)


def cutpoints_by(library: str, shift: float, folder: Path) -> Callable:
    y, x = markers(10_000, shift=shift)
    if library == "pROC":
        best = (
            'ci.coords(curve(2), x = "best", ret = "threshold", best.policy = "random", progress '
            '= "none")'
        )
        return in_r((y, x), f"{best}$threshold[-2]", folder)
    return lambda: rocnb.roc(y, x).cutpoints(rng=1).loc["youden", ["low", "high"]].tolist()


def screen_by(library: str) -> Callable:
    import pandas as pd
    from scipy import stats

    y, matrix = np.arange(500) % 2 == 0, np.random.default_rng(1).normal(size=(500, 20_000))
    if library == "scipy":
        return lambda: stats.mannwhitneyu(matrix[y], matrix[~y]).pvalue.sum()
    frame = pd.DataFrame(matrix)
    return lambda: rocnb.screen(y, frame)["p_value"].sum()


def ranked_by(library: str) -> Callable:
    true, score = markers(1032 * 10_000)
    if library == "scikit-learn":
        from sklearn.metrics import roc_auc_score

        return lambda: roc_auc_score(true, score)
    query = np.repeat(np.arange(1032), 10_000)

    def evaluate() -> float:
        hits = rocnb.ranked_roc(true, score, query=query)
        hits.roc_n(50), hits.per_query()
        return hits.auc

    return evaluate


def table_file(folder: Path, rows: int, count: int = 4) -> Path:
    import pandas as pd

    y, *columns = markers(rows, count)
    frame = pd.DataFrame(
        {"ill": y.astype(int)} | {f"m{k}": (10 + x).round(4) for k, x in enumerate(columns)}
    )
    frame.to_csv(folder / "data.csv", index=False)
    return folder / "data.csv"


def read_by(library: str, folder: Path) -> Callable:
    import pandas as pd

    path, read = (
        table_file(folder, 1_000_000),
        pd.read_csv if library == "pandas" else rocnb.read_table,
    )
    return lambda: read(path)["m0"].sum()


def run_quietly(*command: object, cwd: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", *map(str, command)], cwd=cwd, check=True, capture_output=True
    )


def report_by(library: str, rows: int, folder: Path) -> Callable:
    path = table_file(folder, rows)
    if library == "rocnb":
        return lambda: run_quietly("rocnb", "report", path, "--outcome", "ill", cwd=folder)
    source = (
        "import pandas, scipy.stats, seaborn\nseaborn.histplot(pandas.read_csv('data.csv'), x='m0')"
    )
    cell = {
        "cell_type": "code",
        "id": "a",
        "metadata": {},
        "outputs": [],
        "execution_count": None,
        "source": source,
    }
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [cell],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    (folder / "in.ipynb").write_text(json.dumps(notebook))

    def floor() -> None:
        run_quietly("papermill", "in.ipynb", "out.ipynb", cwd=folder)
        run_quietly("nbconvert", "--to", "html", "out.ipynb", cwd=folder)

    return floor


def added_value() -> Callable:
    y, *columns = markers(1500, 4)
    data = dict(zip("abcd", columns, strict=True))
    return lambda: (
        rocnb.added_value(
            y, base=["b", "c", "d"], added="a", data=data, prevalence="sample", rng=1
        ).lr_chi2
    )


def selection() -> Callable:
    y, matrix = np.arange(500) % 2 == 0, np.random.default_rng(1).normal(size=(500, 20_000))
    return lambda: rocnb.select_markers(y, matrix, rng=1).cv_auc


def unal() -> Callable:
    from rocnb.studies import scenarios, unal

    return lambda: len(unal.simulate(scenarios.expand(scenarios.unal_models()), 1000, 200, 1))


def first_run(folder: Path) -> Callable:
    """A report with an empty cache of compiled kernels."""
    import os

    report = report_by("rocnb", 400, folder)

    def run() -> None:
        os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
        report()

    return run


def all_jobs(folder: Path) -> dict[str, Job]:
    def among(prepare: Callable, peers: list[str], *arguments: object) -> dict[str, Callable]:
        return {name: partial(prepare, name, *arguments) for name in ("rocnb", *peers)}

    both = ["rapidstats", "scors"]
    jobs = {"auc": Job("auc, 10 million rows", among(auc_by, both, 10**7), 4)}
    for shape in ("ties", "sorted", "outliers", "E-values"):
        jobs[f"auc-{shape}"] = Job(f"the same, {shape}", among(auc_by, both, 10**7, shape), 1)
    return jobs | {
        "auc-small": Job("auc, 1,000 rows", among(auc_by, both, 1000), 1),
        "delong": Job(
            "two curves and paired DeLong, 1 million rows",
            among(delong_by, ["pauc", "pROC"], folder),
            10,
        ),
        "bootstrap": Job(
            "bootstrap AUC, 10,000 rows x 2,000",
            among(bootstrap_by, ["rapidstats", "pROC"], folder),
            50,
            0.002,
        ),
        "cutpoints": Job(
            "five cut-points with out-of-bag (pROC: one), same size",
            among(cutpoints_by, ["pROC"], 1.0, folder),
            50,
            0.08,
        ),
        "cutpoints-weak": Job(
            "the same, a weak marker", among(cutpoints_by, ["pROC"], 0.1, folder), 50, 0.2
        ),
        "screen": Job("screen, 500 x 20,000", among(screen_by, ["scipy"]), 5),
        "ranked": Job("ranked lists, 1,032 x 10,000", among(ranked_by, ["scikit-learn"]), 1),
        "read": Job("read a CSV, 1 million rows", among(read_by, ["pandas"], folder), 1 / 1.5),
        "report": Job(
            "whole report, 400 rows x 4 markers",
            among(report_by, ["one-figure floor"], 400, folder),
            1 / 2,
        ),
        "first-run": Job(
            "the same, compiling its kernels", {"rocnb": partial(first_run, folder)}, 20
        ),
        "report-large": Job(
            "whole report, 1 million rows x 4", among(report_by, [], 10**6, folder), 60
        ),
        "added-value": Job("added value, 1,500 rows x 2,000 refits", {"rocnb": added_value}, 2),
        "selection": Job("selection with validation, 500 x 20,000", {"rocnb": selection}, 10),
        "unal": Job("Unal's 7.2 million resamples", {"rocnb": unal}, 15),
        "help": Job(
            "rocnb --help",
            {"rocnb": lambda: partial(run_quietly, "rocnb", "--help", cwd=folder)},
            0.2,
        ),
    }
