"""Lines of decimal numbers to float32, compiled."""

import numpy as np
from numba import uint64

from tracker.arrays import Bools, Floats, Ints
from tracker.compiling import compiled

TAB, NEWLINE, RETURN, SPACE, PLUS, COMMA, MINUS, POINT, ZERO, LOWER_E = b"\t\n\r +,-.0e"
MAX_EXPONENT = 64
POWERS = np.array([float(f"1e{power}") for power in range(-MAX_EXPONENT, MAX_EXPONENT + 1)])
FULL = 10**17  # one more digit still fits an int64
ROUNDING = 1e-15  # bounds the relative error of digits times a power of ten


@compiled(forceinline=True)
def _byte(text: Ints, at: int) -> int:
    # An unsigned index spares the check for a negative one.
    return np.int64(text[uint64(at)])  # type: ignore[return-value]


@compiled(forceinline=True)
def _digit(text: Ints, at: int) -> int:
    """Over 9 for anything but a digit."""
    return int(_byte(text, at) - ZERO) & 255


@compiled(forceinline=True)
def _number(text: Ints, at: int) -> tuple[np.float32, int, bool]:
    """The number at a place, where it ends, and whether it is sure to be what `float` reads."""
    negative = _byte(text, at) == MINUS
    at += negative
    start, digits, power = at, 0, 0
    while _digit(text, at) <= 9 and digits < FULL:
        digits = 10 * digits + _digit(text, at)
        at += 1
    length = at - start
    if _byte(text, at) == POINT or _byte(text, at) == COMMA:
        at += 1
        while _digit(text, at) <= 9:
            if digits < FULL:
                digits = 10 * digits + _digit(text, at)
                power -= 1
            at += 1
        length -= power
    if _byte(text, at) | 32 == LOWER_E:
        sign = _byte(text, at + 1)
        at += 2 if sign == MINUS or sign == PLUS else 1  # noqa: SIM109
        start, exponent = at, 0
        while _digit(text, at) <= 9 and exponent < MAX_EXPONENT:
            exponent = 10 * exponent + _digit(text, at)
            at += 1
        power += -exponent if sign == MINUS else exponent
        length *= at > start
    if length == 0 or abs(power) > MAX_EXPONENT:
        return np.float32(0), at, False
    value = digits * POWERS[uint64(power + MAX_EXPONENT)] * (1 - 2 * negative)
    single = np.float32(value * (1 - ROUNDING))
    return single, at, single == np.float32(value * (1 + ROUNDING))


@compiled()
def parse_rows(text: Ints, vectors: Floats, bounds: Ints, plain: Bools) -> None:
    """Parse as many lines of `text` as `vectors` has rows; each must end with a newline.

    `bounds`, (lines, 3), gets the start of the line, the end of its word and the end of the line.
    `plain` is False for any line but a word and the right count of ordinary numbers: those lines
    are left to the caller.
    """
    at = 0
    for row in range(len(vectors)):
        bounds[row, 0] = at
        while _byte(text, at) not in (SPACE, TAB, NEWLINE):
            at += 1
        bounds[row, 1] = at
        sure = True
        for column in range(vectors.shape[1]):
            start = at
            while _byte(text, at) == SPACE or _byte(text, at) == TAB:
                at += 1
            apart = at > start
            vectors[row, column], at, sure = _number(text, at)
            sure &= apart
            if not sure:
                break
        while _byte(text, at) != NEWLINE:
            sure &= _byte(text, at) in (SPACE, TAB, RETURN)
            at += 1
        bounds[row, 2] = at
        plain[row] = sure
        at += 1
