"""Durations as they are shown."""

import pytest

from wiretick.units import format_ns


@pytest.mark.parametrize(
    ("value_ns", "digits", "shown"),
    [
        (999_400, 3, "999 µs"),
        (999_700, 3, "1 ms"),
        (999_700, 4, "999.7 µs"),
        (-999.96, 4, "-1 µs"),
        (999_999_999, 6, "1 s"),
        (0.25, 4, "0.25 ns"),
        (1_234_567e6, 4, "1,235 s"),
    ],
)
def test_the_unit_is_chosen_after_rounding(value_ns, digits, shown):
    assert format_ns(value_ns, digits) == shown
