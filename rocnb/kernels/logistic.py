"""Newton's method for logistic regression on rows that carry weights.

A ``matrix`` has a row per term, the intercept first, and a column per subject, with the cases
first. The other terms should be standardised, and the weights about 1.
"""

import numpy as np

from rocnb.kernels.arithmetic import BLOCK, add_products, add_terms, dot, exponentiate
from rocnb.kernels.runtime import inner, kernel

# Under separation the steps never shrink, while a real optimum is reached in about ten.
_MOST_STEPS, _MOST_HALVINGS = 40, 200
_SAFE_MOVE = 1.5  # a Newton step that moves no log odds further than this raises the likelihood
_MANY_SUBJECTS = 10_000  # among whom a short first step hardly changes the information


def newton_space(terms: int) -> tuple[np.ndarray, ...]:
    """Return scratch arrays: blocks of subjects, gradient and step, information, its factor."""
    return np.zeros((7, BLOCK)), np.empty((2, terms)), *np.empty((2, terms, terms))


@inner
def _derivatives(problem: tuple, coefficients: np.ndarray, space: tuple, both: bool) -> None:
    """Write the penalised likelihood's gradient and, if ``both``, its information's lower half."""
    matrix, weight, offset, n_cases, ridge = problem
    blocks, gradient, information = space[0], space[1][0], space[2]
    for term in range(coefficients.size):
        penalty = ridge if term else 0.0
        gradient[term] = -penalty * coefficients[term]
        for other in range(both * (term + 1)):
            information[term, other] = penalty + 1e-13 if other == term else 0.0
    start = 0
    while start < weight.size:
        sign = 1.0 if start < n_cases else -1.0
        size = min(BLOCK, (n_cases if start < n_cases else weight.size) - start)
        against, residual, spread = blocks[0, :size], blocks[1, :size], blocks[2, :size]
        block_weight, block_offset = weight[start:], offset[start:]
        for i in range(size):
            against[i] = block_offset[i] if offset.size else 0.0
        add_terms(matrix, coefficients, start, against)
        # The odds against each subject's own outcome stay accurate however small they become.
        for i in range(size):
            against[i] *= -sign
        exponentiate(against)
        for i in range(size):
            right = 1 / (1 + against[i])
            wrong = block_weight[i] * against[i] * right
            residual[i], spread[i] = sign * wrong, right * wrong
        for term in range(coefficients.size):
            gradient[term] += dot(residual, matrix[term, start:])
        if both:
            add_products(matrix, start, spread, blocks[3:], information[: coefficients.size])
        start += size


@inner
def _solve(
    information: np.ndarray, gradient: np.ndarray, factor: np.ndarray, step: np.ndarray
) -> None:
    """Write Newton's step, by Cholesky's method."""
    for row in range(step.size):
        for column in range(row):
            known = dot(factor[row, :column], factor[column])
            factor[row, column] = (information[row, column] - known) / factor[column, column]
        left = information[row, row] - dot(factor[row, :row], factor[row])
        factor[row, row] = np.sqrt(max(left, 1e-14 * information[row, row]))
        step[row] = (gradient[row] - dot(factor[row, :row], step)) / factor[row, row]
    for row in range(step.size - 1, -1, -1):
        step[row] /= factor[row, row]
        for column in range(row):
            step[column] -= factor[row, column] * step[row]


@inner
def _largest_move(matrix: np.ndarray, size: int, step: np.ndarray, block: np.ndarray) -> float:
    """Return how far a step moves any log odds. In a spline, long steps of terms cancel out."""
    largest = 0  # the bits of a magnitude order as it does, with NaN last, and compare sooner
    for start in range(0, size, BLOCK):
        moves = block[: min(BLOCK, size - start)]
        for i in range(moves.size):
            moves[i] = 0.0
        add_terms(matrix, step, start, moves)
        for i in range(moves.size):
            largest = max(largest, np.float64(abs(moves[i])).view(np.int64))
    return np.int64(largest).view(np.float64)


@kernel
def newton(problem: tuple, tolerance: float, coefficients: np.ndarray, space: tuple) -> bool:
    """Improve ``coefficients`` in place until no log odds move by ``tolerance``; tell if they did.

    ``problem`` is (matrix, weights, offsets or an empty array, number of cases, ridge). As many
    terms are used as there are coefficients, and as many subjects as weights. The likelihood
    itself is never needed: a step is kept if it is short, or if the likelihood still rises at its
    end, and is halved otherwise.
    """
    gradient, step = space[1][0], space[1][1][: coefficients.size]
    move, halvings, steps = 0.0, 0, 0
    while steps < _MOST_STEPS and halvings < _MOST_HALVINGS:
        is_near = steps == 1 and move < 15 * tolerance and problem[1].size >= _MANY_SUBJECTS
        _derivatives(problem, coefficients, space, not is_near)
        if move > _SAFE_MOVE and not dot(step, gradient) >= 0:
            for term in range(step.size):
                step[term] /= 2
                coefficients[term] -= step[term]
            move, halvings = move / 2, halvings + 1
            continue
        _solve(space[2], gradient, space[3], step)
        move, steps = _largest_move(problem[0], problem[1].size, step, space[0][0]), steps + 1
        if steps == _MOST_STEPS or not np.isfinite(move):
            break
        for term in range(step.size):
            coefficients[term] += step[term]
        if move < tolerance:
            return True
    return False
