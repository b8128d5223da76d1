"""Measure old and new risks in resamples, with or without refitting the models behind them.

Subjects stand with the cases first, and a resample is a weight for each. ``edges`` is (the
boundaries of the risk categories, the decision thresholds in descending order). Each resample
fills ``figures[model, group]`` with the columns named below.
"""

import numpy as np

from rocnb.kernels.arithmetic import add_terms, dot, exponentiate, gather, summing
from rocnb.kernels.logistic import newton, newton_space
from rocnb.kernels.runtime import inner, kernel
from rocnb.kernels.sorting import sort, workspace

# Weighted sums: in all, of squared errors, of moves up less moves down, of the other group's
# weight that is ranked correctly, and from POSITIVE on, at or above each threshold.
WEIGHT, ERROR, MOVES, WINS, POSITIVE = range(5)
RIDGE = 1.0  # a standard normal prior on each standardised coefficient
_TOLERANCE = 0.04  # of any log odds in a refit's last step; the error left is below half its square


@inner
def _find_moves(risks: np.ndarray, cuts: np.ndarray, moves: np.ndarray) -> None:
    """Write 1 for each subject whose category rises, and -1 for each whose category falls."""
    old, new = risks[0], risks[1]
    for i in range(moves.size):
        moves[i] = 0.0
    for cut in cuts:
        for i in range(moves.size):
            moves[i] += np.float64(new[i] >= cut) - np.float64(old[i] >= cut)
    for i in range(moves.size):
        moves[i] = min(max(moves[i], -1.0), 1.0)


@summing
def _add_up(weight: np.ndarray, risk: np.ndarray, truth: float, out: np.ndarray) -> None:
    total = error = 0.0
    for i in range(weight.size):
        total += weight[i]
        error += weight[i] * (risk[i] - truth) ** 2
    out[WEIGHT], out[ERROR] = total, error


@inner
def _measure(subjects: tuple, ranked: tuple, thresholds: np.ndarray, out: np.ndarray) -> None:
    """Fill one model's figures.

    ``ranked`` is (its risks, the subjects from the highest risk down, the risks in that order).
    """
    weight, n_cases, moves, ordered_weight = subjects
    risk, order, ordered_risk = ranked
    gather(weight, order, ordered_weight)
    _add_up(weight[:n_cases], risk, 1.0, out[0])
    _add_up(weight[n_cases:], risk[n_cases:], 0.0, out[1])
    out[0, MOVES] = dot(weight[:n_cases], moves)
    out[1, MOVES] = dot(weight[n_cases:], moves[n_cases:])
    tp = fp = tp_before = fp_before = wins = 0.0
    level, passed = np.inf, 0
    threshold = thresholds[0] if thresholds.size else -1.0
    for i in range(order.size):
        if ordered_risk[i] != level:
            wins += (fp - fp_before) * (tp + tp_before)
            level, tp_before, fp_before = ordered_risk[i], tp, fp
            while level < threshold:
                out[0, POSITIVE + passed], out[1, POSITIVE + passed] = tp, fp
                passed += 1
                threshold = thresholds[passed] if passed < thresholds.size else -1.0
        of_case = ordered_weight[i] * np.float64(order[i] < n_cases)
        tp += of_case
        fp += ordered_weight[i] - of_case
    out[0, WINS] = out[1, WINS] = (wins + (fp - fp_before) * (tp + tp_before)) / 2
    for rest in range(POSITIVE + passed, POSITIVE + thresholds.size):
        out[0, rest], out[1, rest] = tp, fp


@kernel
def measure_fixed(
    weights: np.ndarray,
    n_cases: int,
    ranked: tuple,
    edges: tuple,
    space: np.ndarray,
    figures: np.ndarray,
) -> None:
    """Measure risks that were ranked once. ``ranked`` is as for `_measure`, a row per model."""
    risks, orders, ordered = ranked
    moves = space[0]
    _find_moves(risks, edges[0], moves)
    for r in range(weights.shape[0]):
        subjects = (weights[r], n_cases, moves, space[1])
        for model in range(2):
            of_model = (risks[model], orders[model], ordered[model])
            _measure(subjects, of_model, edges[1], figures[r, model])


def refit_space(matrix: np.ndarray) -> tuple:
    """Return the scratch arrays of `measure_refits`."""
    terms, size = matrix.shape
    drawn = np.empty_like(matrix), np.empty(size + 1), np.empty(size + 1, np.uint32)
    fitted = np.empty(terms), np.empty((2, size)), np.empty((2, size)), np.empty((2, size))
    return drawn, fitted, newton_space(terms), workspace(size + 1)


@inner
def _keep_drawn(
    matrix: np.ndarray, weight: np.ndarray, n_cases: int, drawn: tuple
) -> tuple[int, int]:
    """Copy the subjects that have weight, once each; return how many cases, and how many in all."""
    drawn_matrix, drawn_weight, rows = drawn
    size, cases = np.uint64(0), np.uint64(0)
    for i in range(weight.size):
        drawn_weight[size], rows[size] = weight[i], i
        size += np.uint64(weight[i] > 0)
        cases += np.uint64((weight[i] > 0) & (i < n_cases))
    for term in range(matrix.shape[0]):
        gather(matrix[term], rows[: np.int64(size)], drawn_matrix[term])
    return np.int64(cases), np.int64(size)


@inner
def _order_by(log_odds: np.ndarray, order: np.ndarray, scratch: tuple) -> None:
    """Write the subjects' numbers, highest first. Each is sorted in its value's lowest bits."""
    mask = 1
    while mask < log_odds.size:
        mask = 2 * mask + 1
    for i in range(log_odds.size):
        bits = np.float64(0.0 - log_odds[i]).view(np.int64)
        log_odds[i] = np.int64(bits & ~mask | i).view(np.float64)
    sort(log_odds, scratch, None)
    for i in range(log_odds.size):
        order[i] = np.float64(log_odds[i]).view(np.int64) & mask


@kernel
def measure_refits(
    draws: np.ndarray, n_cases: int, models: tuple, edges: tuple, space: tuple, figures: np.ndarray
) -> None:
    """Refit both models to each resample's distinct subjects, and measure their risks there.

    ``models`` is (the matrix, both models' coefficients on all subjects, the log odds of the
    prevalence to which risks are shifted or NaN).
    """
    matrix, starts, target = models
    drawn, (all_coefficients, log_odds, risks, spare), solver, scratch = space
    moves = spare[0]
    for r in range(draws.shape[0]):
        cases, size = _keep_drawn(matrix, draws[r], n_cases, drawn)
        drawn_matrix, weight, order = drawn[0], drawn[1][:size], drawn[2][:size]
        shift = 0.0
        if not np.isnan(target):
            ones = drawn_matrix[0]
            shift = target - np.log(dot(weight[:cases], ones) / dot(weight[cases:], ones))
        for model in range(2):
            start = starts[model]
            coefficients = all_coefficients[: start.size]
            for ridge in (0.0, RIDGE):
                for term in range(start.size):
                    coefficients[term] = 0.0 if ridge else start[term]
                problem = (drawn_matrix, weight, weight[:0], cases, ridge)
                if newton(problem, _TOLERANCE, coefficients, solver):
                    break
            linear, risk = log_odds[model, :size], risks[model, :size]
            for i in range(size):
                linear[i] = shift
            add_terms(drawn_matrix, coefficients, 0, linear)
            for i in range(size):
                risk[i] = -linear[i]
            exponentiate(risk)
            for i in range(size):
                risk[i] = 1 / (1 + risk[i])
        _find_moves(risks, edges[0], moves[:size])
        for model in range(2):
            _order_by(log_odds[model, :size], order, scratch)
            gather(risks[model], order, log_odds[model])
            ranked = (risks[model], order, log_odds[model])
            _measure((weight, cases, moves, spare[1]), ranked, edges[1], figures[r, model])
