"""Loops over follow-up: risk sets, and pairs in order of time."""

import numpy as np

from rocnb.kernels.arithmetic import dot
from rocnb.kernels.runtime import inner, kernel


@kernel
def sum_at_risk(
    sets: tuple, values: np.ndarray, risk: np.ndarray, running: np.ndarray, sums: np.ndarray
) -> None:
    """Write each row of ``values``, times its model's ``risk``, summed over each event's risk set.

    Subjects stand latest first. For each event, ``sets`` has where the events of its time begin and
    end, and the share of them that has left the risk set: by Efron's rule, j / d at the j-th of d.
    """
    first, after, gone = sets
    for row in range(values.shape[0]):
        own, weight = values[row], risk[row * risk.shape[0] // values.shape[0]]
        start = np.uint64(first[0] if gone.size else 0)  # those before it are in every risk set
        running[start] = total = dot(own[:start], weight)
        for i in range(start, np.uint64(own.size)):
            running[i + np.uint64(1)] = total = total + own[i] * weight[i]
        for e in range(gone.size):
            sums[row, e] = running[after[e]] - gone[e] * (running[after[e]] - running[first[e]])


@kernel
def sum_while_at_risk(sets: tuple, steps: np.ndarray, totals: np.ndarray) -> None:
    """Write each subject's sum of ``steps`` over the events it was at risk of, into zeros."""
    first, after, gone = sets
    for row in range(steps.shape[0]):
        step, total, so_far = steps[row], totals[row], 0.0
        for e in range(gone.size):
            total[after[e] - 1] += step[e] * (1 - gone[e])
            if first[e]:
                total[first[e] - 1] += step[e] * gone[e]
        for i in range(total.size - 1, -1, -1):
            total[i] = so_far = so_far + total[i]


@inner
def _add(tree: np.ndarray, rank: int, weight: float) -> None:
    node, size = np.uint64(rank + 1), np.uint64(tree.size)
    while node < size:
        tree[node] += weight
        node += node & (np.uint64(0) - node)


@inner
def _weight_before(tree: np.ndarray, rank: int) -> float:
    node, total = np.uint64(rank), 0.0
    while node:
        total += tree[node]
        node &= node - np.uint64(1)
    return total


@kernel
def meet_earlier_rows(rows: tuple, space: tuple, met: np.ndarray) -> None:
    """Write the weight that each row finds before it: of a smaller rank, of its own, and in all.

    ``rows`` are the times, ranks, weights and two masks, in the order of the sweep. Of rows with
    one time, those that ``lead`` come before the others. Only a row that ``asks`` is answered.
    ``space`` is zeros: a Fenwick tree over the ranks, and the weight at each.
    """
    time, rank, weight, leads, asks = rows
    tree, at_rank = space
    start, total = 0, 0.0
    while start < time.size:
        stop = start + 1
        while stop < time.size and time[stop] == time[start]:
            stop += 1
        for turn in range(2 if stop > start + 1 else 1):
            alone = stop == start + 1
            for i in range(start, stop):
                if asks[i] and (alone or leads[i] != turn):
                    met[0, i], met[1, i] = _weight_before(tree, rank[i]), at_rank[rank[i]]
                    met[2, i] = total
            for i in range(start, stop):
                if weight[i] and (alone or leads[i] != turn):
                    _add(tree, rank[i], weight[i])
                    at_rank[rank[i]] += weight[i]
                    total += weight[i]
        start = stop
