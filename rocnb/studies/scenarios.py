"""The papers' populations and printed tables, and Unal's cut-points in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import integrate, stats

from rocnb.errors import InputError, check_count, refusal
from rocnb.kernels import criteria
from rocnb.kernels.draws import streams
from rocnb.kernels.ranking import ranking_space
from rocnb.kernels.runtime import read_only
from rocnb.kernels.simulation import simulated_cutpoints

# The paper's codes. The symmetry point is not one of its five, but is easily mistaken for iu.
CODES = {
    "minp": criteria.CODE.min_p,
    "youden": criteria.CODE.youden,
    "cz": criteria.CODE.product,
    "er": criteria.CODE.closest_topleft,
    "iu": criteria.CODE.index_of_union,
    "symmetry": criteria.CODE.se_equals_sp,
}


def published(name: str) -> pd.DataFrame:
    """Return a table as its paper printed it.

    Examples
    --------
    >>> published("takahara2013_table1")["count"].sum().item()
    1404
    """
    return pd.read_csv(Path(__file__).parent / "published" / f"{name}.csv")


@dataclass(frozen=True)
class Scenario:
    """Two distributions, each a scipy.stats name with its arguments, and the groups' sizes."""

    family: str
    parameter: float
    cases: Sequence[Any]
    controls: Sequence[Any]
    n1: int
    n0: int

    @property
    def key(self) -> dict[str, Any]:
        return {"family": self.family, "parameter": self.parameter, "n1": self.n1, "n0": self.n0}

    @cached_property
    def distributions(self) -> tuple[Any, Any]:
        """The distributions of cases and of controls."""
        return _distribution(*self.cases), _distribution(*self.controls)

    def auc(self) -> float:
        """Return the population's AUC."""
        cases, controls = self.distributions
        u = (1 - np.cos(np.linspace(0, np.pi, 4001))) / 2  # dense in both tails
        return float(integrate.simpson(cases.sf(controls.ppf(u)), x=u))

    @property
    def is_case(self) -> np.ndarray:
        """Which columns of `draw` are cases."""
        return np.arange(self.n1 + self.n0) < self.n1

    def draw(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """Return a sample per row, cases first."""
        groups = zip(self.distributions, (self.n1, self.n0), strict=True)
        return np.hstack([own.rvs(size=(samples, n), random_state=rng) for own, n in groups])


def _distribution(name: str, arguments: Mapping[str, float] | None = None) -> Any:
    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"{name!r} is not a distribution of scipy.stats, such as norm or gamma.")
    try:
        frozen = family(**arguments or {})
    except TypeError as error:
        raise InputError(f"The arguments of {name!r} do not fit: {error}.") from None
    if np.isnan(frozen.median()):
        raise InputError(f"The arguments of {name!r} are out of range: {arguments}.")
    return frozen


def expand(models: Sequence[Mapping[str, Any]]) -> list[Scenario]:
    """Return a scenario for each model and each of its ``sizes``.

    Examples
    --------
    >>> model = {"family": "t", "parameter": 1, "cases": ["t", {"df": 3, "loc": 1}],
    ...          "controls": ["t", {"df": 3}], "sizes": [[30, 60]]}
    >>> round(expand([model])[0].auc(), 2)
    0.71
    """
    try:
        scenarios = [
            Scenario(
                m["family"],
                m["parameter"],
                m["cases"],
                m["controls"],
                *(check_count("A size", n, 4) for n in size),
            )
            for m in models
            for size in m["sizes"]
        ]
    except (KeyError, TypeError) as error:
        raise refusal("incomplete_model", error=error) from None
    for scenario in scenarios:
        scenario.auc()  # refuses a bad distribution before anything runs
    return scenarios


def midpoint_cutpoints(
    samples: np.ndarray, is_case: Any, methods: Sequence[str], *, n_boot: int = 0, rng: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Cut each sample, a row, midway between two of its values. Tied optima are averaged.

    Returns
    -------
    estimates, resampled : numpy.ndarray
        By sample and method; and by sample, resample and the first five methods. To be resampled,
        all samples must have the same number of cases.

    Examples
    --------
    >>> midpoint_cutpoints(np.array([[1, 2, 4, 8]]), [False, False, True, True], ["youden"])[0]
    array([[3.]])
    """
    check_count("n_boot", n_boot, 0, 10_000)
    count, size = samples.shape
    is_case = np.broadcast_to(is_case, samples.shape)
    estimates = np.empty((count, len(methods)))
    resampled = np.empty((count, n_boot, min(len(methods), 5)))
    simulated_cutpoints(
        read_only(samples.astype(float)),
        read_only(is_case),
        np.array([CODES[method] for method in methods], np.int64),
        streams(np.random.default_rng(rng), count * n_boot).reshape(count, n_boot, 4),
        ranking_space(size),
        (
            np.empty(size, np.uint8),
            *np.empty((3, size + 1), np.uint32),
            np.empty(size + 1, np.int64),
        ),
        estimates,
        resampled,
    )
    return estimates, resampled
