"""Time every job beside its peers: python -m benchmarks.run [JOB ...].

The status is 1 if answers disagree, a peer is missing, or a requirement is not met.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.jobs import all_jobs
from benchmarks.measure import best_time, in_new_process, peak_megabytes


def contend(job: str, contender: str, folder: Path) -> tuple:
    seconds, answer = best_time(all_jobs(folder)[job].contenders[contender]())
    return seconds, answer, peak_megabytes()


def written(seconds: float, megabytes: float) -> str:
    value, unit = next(
        ((seconds * 1000**k, u) for k, u in enumerate(("s", "ms")) if seconds * 1000**k >= 1),
        (seconds * 1e6, "µs"),
    )
    return f"{value:.3g} {unit}, {megabytes:,.0f} MB"


def main(wanted: list[str], folder: Path) -> int:
    failures = 0
    print("| Job | rocnb | Peers | Times faster | Required | Met |\n|---|---|---|---|---|---|")
    for name, job in all_jobs(folder).items():
        if wanted and name not in wanted:
            continue
        results, problems = {}, []
        for contender in job.contenders:
            try:
                results[contender] = in_new_process(contend, name, contender, folder)
            except (ImportError, FileNotFoundError):
                problems.append(f"{contender} is not installed")
        seconds, answer, megabytes = results.pop("rocnb")
        for peer, (_, theirs, _) in results.items():
            if answer is not None and not np.allclose(
                answer, theirs, rtol=1e-9, atol=job.tolerance
            ):
                problems.append(f"{peer} gives {theirs}, we {answer}")
        if len(job.contenders) > 1:
            ratio = min((result[0] for result in results.values()), default=np.nan) / seconds
            met, figures = ratio >= job.required, f"{ratio:.3g} | {job.required:.2g}"
        else:
            met, figures = seconds <= job.required, f" | {job.required:g} s"
        peers = "; ".join(f"{peer} {written(own[0], own[2])}" for peer, own in results.items())
        verdict = "; ".join(problems) or ("yes" if met else "NO")
        print(
            f"| {job.title} | {written(seconds, megabytes)} | {peers} | {figures} | {verdict} |",
            flush=True,
        )
        failures += verdict != "yes"
    return int(failures > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if unknown := set(sys.argv[1:]) - set(jobs := all_jobs(Path(scratch))):
            sys.exit(f"Unknown jobs {sorted(unknown)}; choose from {', '.join(jobs)}.")
        sys.exit(main(sys.argv[1:], Path(scratch)))
