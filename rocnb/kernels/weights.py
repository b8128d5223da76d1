"""Loops for rows that have weights: drawing clusters, weighing for censoring, and reading draws.

A row's ``role`` is CASE, CONTROL or 0 for neither. Its censoring ``step`` is twice the number of
censoring times before its own time, plus one if it was itself censored by the horizon.
"""

import numpy as np

from rocnb.kernels.draws import draw_among, next_word
from rocnb.kernels.runtime import inner, kernel

CASE, CONTROL = 1, 2
LANES = 8


@kernel
def draw_clusters(streams: np.ndarray, bounds: np.ndarray, fewer: int, times: np.ndarray) -> None:
    """Write how often each cluster is drawn: m - ``fewer`` of the m between each pair of bounds."""
    for r in range(streams.shape[0]):
        state = (streams[r, 0], streams[r, 1], streams[r, 2], streams[r, 3])
        for s in range(bounds.size - 1):
            clusters = times[r, bounds[s] : bounds[s + 1]]
            state = draw_among(state, clusters, clusters.size - fewer)


@kernel
def draw_signs(streams: np.ndarray, signs: np.ndarray) -> None:
    """Write +1 or -1, with equal chances, for each cluster."""
    for r in range(streams.shape[0]):
        state, drawn = (streams[r, 0], streams[r, 1], streams[r, 2], streams[r, 3]), signs[r]
        for start in range(0, drawn.size, 64):
            word, state = next_word(state)
            for i in range(start, min(start + 64, drawn.size)):
                drawn[i] = 2 * np.int64((word >> np.uint64(i - start)) & np.uint64(1)) - 1


@kernel
def spread_draws(
    times: np.ndarray,
    cluster: np.ndarray,
    role: np.ndarray,
    per_draw: np.ndarray,
    original: np.ndarray,
    weight: np.ndarray,
    left_out: np.ndarray,
    roles_drawn: np.ndarray,
) -> None:
    """Give each row ``per_draw`` for each draw of its cluster, or else ``original`` as left out."""
    for r in range(times.shape[0]):
        of_clusters, drawn, spare, roles = times[r], weight[r], left_out[r], 0
        for i in range(cluster.size):
            drawn[i] = of_clusters[cluster[i]]
        for i in range(cluster.size):
            absent = drawn[i] == 0
            roles |= 0 if absent else role[i]
            spare[i] = original[i] if absent else 0.0
            drawn[i] *= per_draw[i]
        roles_drawn[r] = roles


@inner
def _inverse_censoring(by_step: np.ndarray) -> None:
    """Turn the weight at each step into 1 / G there, by Kaplan-Meier; 0 for the censored."""
    later = 0.0
    for k in range(by_step.size // 2 - 1, -1, -1):
        ended, censored = by_step[2 * k], by_step[2 * k + 1]
        # Events leave first, so only those with a later time take over the censored weight.
        by_step[2 * k + 1] = 1 + censored / later if later > 0 else 1.0
        later += ended + censored
    inverse = 1.0
    for k in range(by_step.size // 2):
        by_step[2 * k] = inverse
        inverse *= by_step[2 * k + 1]
        by_step[2 * k + 1] = 0


@inner
def _add_by_step(step: np.ndarray, values: np.ndarray, by_step: np.ndarray) -> None:
    """Write the sum of the values at each step.

    Most rows outlast the horizon. They are added up in LANES further places of ``by_step``, since
    each addition to one place must wait for the one before.
    """
    size = by_step.size - LANES
    for k in range(by_step.size):
        by_step[k] = 0.0
    for i in range(step.size):
        by_step[np.uint64(step[i] + (step[i] == size - 2) * (2 + i % LANES))] += values[i]
    for lane in range(LANES):
        by_step[size - 2] += by_step[size + lane]


@kernel
def weigh_for_censoring(
    weight: np.ndarray, step: np.ndarray, factor: np.ndarray, by_step: np.ndarray
) -> None:
    """Divide each draw's weights by its own censoring curve, and multiply them by ``factor``."""
    for r in range(weight.shape[0]):
        drawn = weight[r]
        _add_by_step(step, drawn, by_step)
        _inverse_censoring(by_step[:-LANES])
        for i in range(step.size):
            drawn[i] *= by_step[step[i]] * factor[i]


@kernel
def add_censoring_term(
    step: np.ndarray, weight: np.ndarray, at_step: np.ndarray, influences: np.ndarray
) -> None:
    """Add to each row of influences what each subject does by way of the censoring curve.

    ``at_step`` has the weight at each step.
    """
    by_step = np.empty(at_step.size + LANES)
    for row in range(influences.shape[0]):
        own = influences[row]
        _add_by_step(step, own, by_step)
        # A row at risk lowers each hazard of censoring, and a censored row raises its own.
        borne = later = 0.0
        for k in range(at_step.size - 2, -1, -2):
            own_part, censored = by_step[k], at_step[k + 1]
            raised = borne / (later + censored) if later > 0 else 0.0
            by_step[k], by_step[k + 1] = raised * censored / later if later > 0 else 0.0, raised
            borne, later = borne + own_part, later + at_step[k] + censored
        lowered = 0.0
        for k in range(0, at_step.size, 2):
            by_step[k + 1] -= lowered
            by_step[k], lowered = -lowered, lowered + by_step[k]
        for i in range(step.size):
            own[i] += weight[i] * by_step[step[i]]


@kernel
def add_by_code(codes: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Add each column of ``values`` to the column of ``sums`` that its code names."""
    for row in range(values.shape[0]):
        for i in range(codes.size):
            sums[row, np.uint64(codes[i])] += values[row, i]


@inner
def totals_at(weight: np.ndarray, ends: np.ndarray, running: np.ndarray, out: np.ndarray) -> None:
    """Write the sum of ``weight[:end]`` to ``out`` for each of ``ends``; integers stay exact."""
    total = running[0] = 0
    later = running[1:]
    for i in range(weight.size):
        total += weight[i]
        later[i] = total
    for j in range(ends.size):
        out[j] = running[ends[j]]


@kernel
def curves_of_weights(
    weight: np.ndarray, ends: np.ndarray, running: np.ndarray, curves: np.ndarray
) -> None:
    """Write ``curves[group, r]`` for each row of weights, in rank order with cases first."""
    n1, n0 = np.int64(ends[0, -1]), np.int64(ends[1, -1])
    for r in range(weight.shape[0]):
        totals_at(weight[r, :n1], ends[0], running, curves[0, r])
        totals_at(weight[r, n1 : n1 + n0], ends[1], running, curves[1, r])


@kernel
def signed_wins(keys: np.ndarray, weight: np.ndarray) -> tuple[float, float, float]:
    """Return the weight of cases, of controls and of doubled wins in rows that are in rank order.

    A control's weight is given as negative.
    """
    cases = controls = wins = cases_before = tied_controls = 0.0
    previous = np.nan
    for i in range(keys.size):
        if keys[i] != previous:
            wins += tied_controls * (cases_before + cases)
            controls += tied_controls
            cases_before, tied_controls, previous = cases, 0.0, keys[i]
        cases += max(weight[i], 0.0)
        tied_controls += max(-weight[i], 0.0)
    return cases, controls + tied_controls, wins + tied_controls * (cases_before + cases)


@kernel
def flipped_splits(
    signs: np.ndarray, rows: tuple, splits: tuple, space: tuple, largest: np.ndarray
) -> None:
    """Write the largest scaled (Se + Sp - 1)^2 over the splits, for each draw of clusters' signs.

    ``rows``, in rank order, are each one's cluster and its share of its group, negative for a
    control. ``splits`` are their last rows, shares called positive, and scales.
    """
    cluster, share = rows
    ends, called, scale = splits
    flipped, running, totals = space
    for r in range(largest.size):
        of_clusters = signs[r]
        for i in range(cluster.size):
            flipped[i] = share[i] * of_clusters[cluster[i]]
        totals_at(flipped, ends, running, totals)
        whole, best = running[cluster.size], 0.0
        for j in range(ends.size):
            value = (totals[j] - called[j] * whole) ** 2 * scale[j]
            if value > best:
                best = value
        largest[r] = best
