"""Student's t distribution for whole degrees of freedom, which spares depending on SciPy."""

from functools import cache
from math import atan, cos, pi, sin, sqrt


def survival(t: float, freedom: int) -> float:
    """Return the probability of exceeding `t` (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    angle, odd = atan(t / sqrt(freedom)), freedom % 2
    term, total = cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    within = (angle + sin(angle) * total) * 2 / pi if odd else sin(angle) * total
    return (1 - within) / 2


@cache
def critical(probability: float, freedom: int) -> float:
    """Return the `t` that is exceeded with a probability below one half."""
    low, high = 0.0, 1e9
    for _ in range(70):
        middle = (low + high) / 2
        low, high = (middle, high) if survival(middle, freedom) > probability else (low, middle)
    return high
