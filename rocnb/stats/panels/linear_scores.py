"""Fit a linear score to training data: Su and Liu's, logistic, or by forward selection.

``values`` has a row per marker and a column per subject, with the ``n1`` cases first. Each fit
may overwrite it. ``weight`` is positive, with a mean of 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from rocnb.errors import check_count, require_fraction
from rocnb.kernels.risks import RIDGE
from rocnb.notes import Note
from rocnb.stats.core.models import fit_logistic, fit_or_shrink, with_intercept

_COLLINEAR = 1e-10  # relative size of a variance that is taken as none
_CONSTANT = 1e-26  # a variance, for values of order 1


class Step(NamedTuple):
    """A marker that a selection added, with the score and the objective that it reached."""

    marker: int
    score: float
    objective: float


@dataclass(frozen=True)
class LinearScore:
    """``intercept + weights @ values[chosen]``, where higher means disease."""

    chosen: np.ndarray
    weights: np.ndarray
    intercept: float
    notes: tuple[Note, ...] = ()
    path: tuple[Step, ...] = ()


Fit = Callable[[np.ndarray, int, np.ndarray], LinearScore]


def _within_groups(
    values: np.ndarray, n1: int, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the difference and midpoint of the means; make ``values @ values.T`` = S1 + S0."""
    means = []
    for group, weights in ((values[:, :n1], weight[:n1]), (values[:, n1:], weight[n1:])):
        means.append(group @ weights / weights.sum())
        group -= means[-1][:, None]
        group *= np.sqrt(weights / (weights.sum() - weights @ weights / weights.sum()))
    return means[0] - means[1], (means[0] + means[1]) / 2


class _Spectrum:
    """The non-zero eigenvalues of ``terms @ terms.T``, found on the smaller side of ``terms``.

    With more markers than subjects the eigenvectors are never formed, which would be most of the
    work: they are ``terms @ self._vectors``, each divided by its length.
    """

    def __init__(self, terms: np.ndarray) -> None:
        self._terms, self._wide = terms, len(terms) > terms.shape[1]
        values, vectors = np.linalg.eigh(terms.T @ terms if self._wide else terms @ terms.T)
        keep = values > _COLLINEAR * values.max(initial=0)
        self.values, self._vectors = values[keep], vectors[:, keep]

    def along(self, vector: np.ndarray) -> np.ndarray:
        """Return the coordinates of a vector of markers along the eigenvectors."""
        if self._wide:
            return vector @ self._terms @ self._vectors / np.sqrt(self.values)
        return vector @ self._vectors

    def back(self, coordinates: np.ndarray) -> np.ndarray:
        """Return the vector of markers that has these coordinates."""
        if self._wide:
            return self._terms @ (self._vectors @ (coordinates / np.sqrt(self.values)))
        return self._vectors @ coordinates

    def subjects(self) -> np.ndarray:
        """Return every subject's coordinates, a column each."""
        if self._wide:
            return (self._vectors * np.sqrt(self.values)).T
        return self._vectors.T @ self._terms


def _rescale(values: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Divide each marker by its SD, or zero it if it has none; return the factors."""
    factor = (variance > _CONSTANT) / np.sqrt(np.maximum(variance, _CONSTANT))
    values *= factor[:, None]
    return factor


def _why_unstable(rank: int, markers: int, subjects: int) -> Note | None:
    if subjects < 2 * markers:
        return Note("shrunk-few_patients")
    return Note("shrunk-collinear") if rank < markers else None


def su_liu(values: np.ndarray, n1: int, weight: np.ndarray) -> LinearScore:
    """Return the weights (S1 + S0)^-1 (mean1 - mean0), shrunk where they would be unstable."""
    markers, subjects = values.shape
    difference, middle = _within_groups(values, n1, weight)
    variance = np.einsum("ij,ij->i", values, values)
    # A marker that is constant within each group is scaled by its difference instead.
    factor = _rescale(values, np.where(variance > _CONSTANT, variance, difference**2))
    spectrum, target, size = _Spectrum(values), difference * factor, int(np.count_nonzero(factor))
    eigenvalues, along, notes = spectrum.values, spectrum.along(target), []
    if reason := _why_unstable(eigenvalues.size, size, subjects):
        # Oracle-approximating shrinkage (Chen et al. 2010) toward the diagonal.
        trace, squares = eigenvalues.sum(), (eigenvalues**2).sum()
        excess = (subjects - 1) * (squares - trace**2 / size)
        share = min(1.0, (squares + trace**2) / excess) if excess > 0 else 1.0
        shrunk = (1 - share) * eigenvalues + share
        solved = target / share + spectrum.back(along / shrunk - along / share)
        notes.append(Note("shrunk-covariance", reason=reason, share=share))
    else:
        solved = spectrum.back(along / eigenvalues)
    weights = solved * factor
    return LinearScore(np.arange(markers), weights, float(-weights @ middle), tuple(notes))


def logistic(values: np.ndarray, n1: int, weight: np.ndarray) -> LinearScore:
    """Return the log odds by maximum likelihood, or by ridge regression where that has none."""
    markers, subjects = values.shape
    mean = values @ weight / subjects
    values -= mean[:, None]
    factor = _rescale(values, np.einsum("ij,ij,j->i", values, values, weight) / subjects)
    spectrum, notes = _Spectrum(values), []
    matrix = with_intercept(spectrum.subjects())  # a rotation changes neither fit nor penalty
    if reason := _why_unstable(spectrum.values.size, int(np.count_nonzero(factor)), subjects):
        coefficients = fit_logistic(matrix, n1, weight, ridge=RIDGE).coefficients
    else:
        coefficients, fit = fit_or_shrink(matrix, n1, weight)
        reason = None if fit.converged else Note("shrunk-separation")
    if reason:
        notes.append(Note("shrunk-ridge", reason=reason))
    weights = spectrum.back(coefficients[1:]) * factor
    intercept = float(coefficients[0] - weights @ mean)
    return LinearScore(np.arange(markers), weights, intercept, tuple(notes))


METHODS: dict[str, Fit] = {"su_liu": su_liu, "logistic": logistic}


def selector(penalty: float | Callable[[float, int], float], max_markers: int | None) -> Fit:
    """Return the forward-selection fit for a penalty or an objective."""
    most = 10 if max_markers is None else check_count("max_markers", max_markers, 1, 1000)
    rate = 0 if callable(penalty) else require_fraction("penalty", penalty, ends=True)
    objective = penalty if callable(penalty) else lambda score, k: score - rate * k
    return lambda values, n1, weight: forward_selection(values, n1, weight, objective, most)


def forward_selection(
    values: np.ndarray,
    n1: int,
    weight: np.ndarray,
    objective: Callable[[float, int], float],
    most: int,
) -> LinearScore:
    """Add the marker that raises the binormal score most, and keep the best prefix of the path.

    Each step extends a Cholesky factor of S1 + S0 by one column, so it costs one pass over the
    data and nothing is refitted.
    """
    difference, middle = _within_groups(values, n1, weight)
    variance = np.einsum("ij,ij->i", values, values)
    # Constant within both groups yet different between them: perfect, and first in line.
    variance = np.where(variance > _CONSTANT, variance, _COLLINEAR * difference**2)
    left_variance, left_difference = variance.copy(), difference.copy()
    factor = np.empty((max(1, min(most, len(values), values.shape[1] // 2)), len(values)))
    path: list[Step] = []
    whitened: list[float] = []
    for k in range(len(factor)):
        usable = left_variance > np.maximum(100 * _COLLINEAR * variance, _CONSTANT)
        if not usable.any():
            break
        gain = np.where(usable, left_difference**2 / np.where(usable, left_variance, 1), -1)
        best = int(np.argmax(gain >= gain.max() * (1 - 1e-10)))  # units must not decide a tie
        root = np.sqrt(left_variance[best])
        factor[k] = (values @ values[best] - factor[:k, best] @ factor[:k]) / root
        factor[k, best] = root
        whitened.append(left_difference[best] / root)
        left_difference -= factor[k] * whitened[-1]
        left_variance -= factor[k] ** 2
        score = float(special.ndtr(np.linalg.norm(whitened)))
        path.append(Step(best, score, float(objective(score, k + 1))))
    if not path:
        return LinearScore(np.zeros(1, int), np.zeros(1), 0.0)
    size = 1 + int(np.argmax([step.objective for step in path]))
    chosen = np.array([step.marker for step in path[:size]])
    weights = np.linalg.solve(np.triu(factor[:size, chosen]), whitened[:size])
    return LinearScore(chosen, weights, float(-weights @ middle[chosen]), path=tuple(path))


def information_criteria(values: np.ndarray, n1: int, scale: np.ndarray) -> tuple[float, float]:
    """Return Tang's AIC* and BIC* of ``values * scale``; NaN if a covariance is singular."""
    k, subjects = values.shape
    deviance = 2 * subjects * np.log(scale).sum()
    for group in (values[:, :n1], values[:, n1:]):
        sign, log_determinant = np.linalg.slogdet(np.atleast_2d(np.cov(group, ddof=0)))
        if sign <= 0 or group.shape[1] <= k:
            return np.nan, np.nan
        deviance += group.shape[1] * (k * np.log(2 * np.pi) + log_determinant + k)
    parameters = k * (k + 3) / 2
    return deviance + 4 * parameters, deviance + 2 * parameters * np.log(subjects)
