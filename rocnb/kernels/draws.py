"""Random draws for resamples: one xoshiro256++ stream per resample, and unbiased indices."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rocnb.kernels.runtime import inner

_U = np.uint64


@intrinsic
def high_product(typing_context: Any, a: Any, b: Any) -> Any:
    """The upper 64 bits of a 64 x 64-bit product."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


def streams(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return a 256-bit starting state per resample, so that threads cannot affect the result."""
    return rng.integers(1, 2**64, size=(count, 4), dtype=np.uint64)


@inner
def next_word(state: tuple) -> tuple:
    """Return 64 random bits and the next state (Blackman and Vigna's xoshiro256++)."""
    a, b, c, d = state
    total = a + d
    word = ((total << _U(23)) | (total >> _U(41))) + a
    c, d = c ^ a, d ^ b
    return word, (a ^ d, b ^ c, c ^ (b << _U(17)), (d << _U(45)) | (d >> _U(19)))


@inner
def draw_among(state: tuple, times: np.ndarray, left: int) -> tuple:
    """Draw ``left`` of n rows, at most n; write how often each was drawn, and return the state.

    A word yields up to four indices, as the digits of word / 2**64 in base n. Rejecting the few
    words whose remainder is too small makes all digits exactly uniform (Lemire's method).
    A byte per row is enough: the chance that a row is drawn 256 times is below 1 / 256!.
    """
    for i in range(times.size):
        times[i] = 0
    n = _U(times.size)
    if n < _U(2**15):
        span = n * n * n * n
        least = (_U(0) - span) % span
        while left >= 4:
            word, state = next_word(state)
            if word * span >= least:
                for _ in range(4):
                    times[high_product(word, n)] += 1
                    word *= n
                left -= 4
    span = n * n
    least = (_U(0) - span) % span
    while left:
        word, state = next_word(state)
        if word * span >= least:
            times[high_product(word, n)] += 1
            left -= 1
            if left:
                times[high_product(word * n, n)] += 1
                left -= 1
    return state
