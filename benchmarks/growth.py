"""What ten times the rows costs in time and memory: python -m benchmarks.growth."""

import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import expit

import rocnb
from benchmarks.jobs import markers, table_file
from benchmarks.measure import best_time, in_new_process

SIZES = (100_000, 1_000_000)


def features(rows: int, folder: Path) -> dict[str, Callable]:
    y, *columns = markers(rows, 4)
    data, (a, b, *_) = dict(zip("abcd", columns, strict=True)), columns
    path, query = table_file(folder, rows), np.arange(rows) // 1000
    return {
        "read_table": lambda: rocnb.read_table(path),
        "auc": lambda: rocnb.auc(y, a),
        "compare": lambda: rocnb.compare(rocnb.roc(y, a), rocnb.roc(y, b)),
        "cutpoints": lambda: rocnb.roc(y, a).cutpoints(n_boot=500, rng=1),
        "screen": lambda: rocnb.screen(y, data),
        "select_markers": lambda: rocnb.select_markers(y, data, rng=1),
        "combine, logistic": lambda: rocnb.combine(y, data, method="logistic", rng=1),
        "nri": lambda: rocnb.nri(y, expit(a), expit(b)),
        "added_value": lambda: rocnb.added_value(
            y, base="a", added="b", data=data, n_boot=20, rng=1
        ),
        "ranked_roc": lambda: rocnb.ranked_roc(y, a, query=query).per_query(),
    }


def measure(rows: int) -> dict[str, tuple[float, int]]:
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, call in features(rows, Path(folder)).items():
            seconds, _ = best_time(call, patience=0.5)
            tracemalloc.start()  # sees NumPy's arrays, but not Arrow's
            call()
            costs[name] = seconds, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    return costs


if __name__ == "__main__":
    small, large = (in_new_process(measure, rows) for rows in SIZES)
    print(f"| Feature | At {SIZES[1]:,} rows | Time, times | Memory, times |\n|---|---|---|---|")
    for name, (seconds, memory) in large.items():
        print(
            f"| `{name}` | {seconds:.2g} s | {seconds / small[name][0]:.1f} | "
            f"{memory / small[name][1]:.1f} |"
        )
