"""A bucket sort for doubles that other kernels can call.

Numba's own sort is a plain quicksort, and NumPy's cannot be called from a kernel and is several
times slower on processors with slow AVX-512 stores, such as AMD Zen 4.
"""

from typing import Any

import numpy as np

from rocnb.kernels.runtime import inner

_SMALL = 24  # buckets up to this size are left to the insertion pass
_CROWDED = 18  # more in a bucket than a bell-shaped distribution gives
_IN_CACHE = 60_000  # parts up to this size get a bucket per value
_BUCKETS = 1024  # for larger parts, so that the places being written stay in the cache
_SIGN = np.int64(-(2**63))


def workspace(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the scratch arrays that `sort` needs for up to ``size`` values."""
    return (
        np.empty(size),
        np.empty(size, np.uint16),
        np.empty(min(size, _IN_CACHE) + 2, np.uint32),
        np.empty(2 * (size // _SMALL + 1), np.int64),
    )


@inner
def _ordered(bits: int) -> int:
    """Map a double's bits to an integer of the same order, and back."""
    return _SIGN - bits if bits < 0 else bits


@inner
def key_of(value: float) -> int:
    """Return an integer that orders as a double does."""
    return _ordered(np.float64(value).view(np.int64))


@inner
def _tally(bucket: np.ndarray, counts: np.ndarray) -> int:
    """Turn ``counts`` into each bucket's first position, and return the largest bucket's size."""
    for b in range(counts.size):
        counts[b] = 0
    for i in range(bucket.size):
        counts[bucket[i]] += 1
    position, largest = 0, 0
    for b in range(counts.size):
        size = np.int64(counts[b])
        counts[b] = position
        position += size
        largest = max(largest, size)
    return largest


@inner
def _in_order(x: float, y: float, of_x: int, of_y: int) -> tuple[float, float, int, int]:
    """Return two values in order, and then their loads, without a branch."""
    swap = (of_x ^ of_y) & -np.int64(y < x)
    return min(x, y), max(x, y), of_x ^ swap, of_y ^ swap


@inner
def _distribute(
    part: np.ndarray, spare: np.ndarray, bucket: np.ndarray, ends: np.ndarray, load: Any, at: int
) -> int:
    """Group ``part`` into ordered buckets; return the largest one's size, or 0 if all tie."""
    low = high = key_of(part[0])
    for i in range(part.size):
        key = key_of(part[i])
        low, high = min(low, key), max(high, key)
    if low == high:
        return 0
    least = np.int64(_ordered(low)).view(np.float64)
    scale = (ends.size - 1) / (np.int64(_ordered(high)).view(np.float64) - least)
    largest = part.size
    if 0 < scale < np.inf:
        for i in range(part.size):
            bucket[i] = np.int32((part[i] - least) * scale)
        largest = _tally(bucket, ends)
    if 2 * largest > part.size:
        # Outliers, infinities or many orders of magnitude: cut by bit pattern instead, which is
        # nearly logarithmic and exhausts any range within a few rounds.
        span, shift = np.uint64(high) - np.uint64(low), np.uint64(0)
        while span >> shift >= np.uint64(ends.size):
            shift += np.uint64(1)
        for i in range(part.size):
            key = key_of(part[i])
            bucket[i] = (np.uint64(key) - np.uint64(low)) >> shift
        largest = _tally(bucket, ends)
    elif largest > _CROWDED and ends.size == part.size:
        # Skewed values: each bucket is divided into as many as it has values.
        last = np.uint32(part.size - 1)
        for i in range(part.size):
            start, stop = ends[bucket[i]], ends[min(bucket[i] + np.uint32(1), last)]
            within = ((part[i] - least) * scale - bucket[i]) * (stop - start)
            bucket[i] = min(start + np.uint32(within), last)
        largest = _tally(bucket, ends)
    # Copying back through a window of three orders most small buckets without a branch.
    if load is not None:
        carried, moved = load[0][at:], load[1]
        for i in range(part.size):
            position = ends[bucket[i]]
            spare[position], moved[position] = part[i], carried[i]
            ends[bucket[i]] = position + 1
        first, second, a, b = _in_order(spare[0], spare[1], moved[0], moved[1])
        rest, loads = spare[2:], moved[2:]
        for i in range(part.size - 2):
            part[i], value, carried[i], c = _in_order(first, rest[i], a, loads[i])
            first, second, a, b = _in_order(second, value, b, c)
        part[part.size - 2], part[part.size - 1] = first, second
        carried[part.size - 2], carried[part.size - 1] = a, b
        return largest
    for i in range(part.size):
        position = ends[bucket[i]]
        spare[position] = part[i]
        ends[bucket[i]] = position + 1
    first, second = min(spare[0], spare[1]), max(spare[0], spare[1])
    rest = spare[2:]
    for i in range(part.size - 2):
        value = rest[i]
        part[i] = min(first, value)
        value = max(first, value)
        first, second = min(second, value), max(second, value)
    part[part.size - 2], part[part.size - 1] = first, second
    return largest


@inner
def sort(values: np.ndarray, scratch: tuple[np.ndarray, ...], load: Any) -> None:
    """Sort doubles in place, ascending. They hold no NaN and no negative zero.

    ``load`` is None, or an array to move along with the values and a spare one of its size.
    """
    spare, bucket, counts, stack = scratch
    stack[0], stack[1] = 0, values.size
    top = 2 if values.size > _SMALL else 0
    while top:
        top -= 2
        start, stop = stack[top], stack[top + 1]
        size = stop - start
        ends = counts[: size if size <= _IN_CACHE else _BUCKETS]
        if _distribute(values[start:stop], spare, bucket[:size], ends, load, start) > _SMALL:
            left = start
            for b in range(ends.size):
                right = start + ends[b]
                if right - left > _SMALL:
                    stack[top], stack[top + 1] = left, right
                    top += 2
                left = right
    one = np.uint64(1)
    for i in range(1, values.size):
        place = np.uint64(i)
        value = values[place]
        if values[place - one] > value:
            while place and values[place - one] > value:
                values[place] = values[place - one]
                place -= one
            values[place] = value
            if load is not None:
                carried, item = load[0], load[0][i]
                for j in range(i, np.int64(place), -1):
                    carried[np.uint64(j)] = carried[np.uint64(j - 1)]
                carried[place] = item
