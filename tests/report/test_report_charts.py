"""What the charts draw of a distribution, and how much of the page the fullest view takes."""

import json
from dataclasses import replace

import numpy as np
import pytest

from wiretick.analysis.result import Distribution
from wiretick.analysis.views.bins import BinCounter
from wiretick.analysis.views.persistence import MOST_CHANNELS, Sweeps, Trace
from wiretick.analysis.views.scale import Scale
from wiretick.report.chart_model import Axis, exceedance, histogram, log_axis
from wiretick.report.scope import TRIGGERS, scope_data


def heavy_tailed(seed):
    random = np.random.default_rng(seed)
    values = (random.standard_t(1 + seed % 5, 20_000) * 10 ** random.uniform(0, 5)).round()
    values += random.choice([0, 0, 1e6])
    return values, Distribution(*np.unique(values, return_counts=True))


@pytest.mark.parametrize("seed", range(12))
def test_a_histogram_holds_every_value_in_the_bin_that_its_axis_shows(seed):
    values, distribution = heavy_tailed(seed)
    scale = Scale.holding([distribution], 1)
    x, y = histogram(distribution, scale)
    assert y[::2].sum() == len(values)
    assert np.array_equal(y[::2], np.histogram(values, np.append(x[::2], x[-1]))[0])
    places = scale.place([value for value, _ in Axis(scale, "", "time").ticks(8)])
    assert len(places) >= 2
    assert np.diff(places).min() > 0.07, "labels would collide"


@pytest.mark.parametrize("seed", range(12))
def test_the_thinned_exceedance_curve_never_flatters(seed):
    values, distribution = heavy_tailed(seed)
    x, y = exceedance(distribution)
    sizes = np.sort(np.abs(values))
    true = 1 - np.searchsorted(sizes, sizes) / len(sizes)
    drawn = y[1::2][np.searchsorted(x[1::2], sizes)]
    assert (drawn >= true - 1e-12).all()
    assert (drawn <= true * 1.06).all()
    assert x[-1] == sizes[-1]


def test_a_short_logarithmic_axis_has_labels_between_its_decades():
    labels = [label for _, label in log_axis(105_000, 9e5, "", "time").ticks(8)]
    assert labels == ["200 µs", "500 µs", "1 ms", "2 ms", "5 ms", "10 ms"]


def test_the_fullest_persistence_view_leaves_the_page_under_three_megabytes():
    """Eight lanes and four triggers, each bin wide and with a count from a run of 10⁸ and more."""
    random = np.random.default_rng(5)
    counter = BinCounter(2)
    counter.add(random.choice([-1, 1], 10**6) * 10 ** random.uniform(0, 10, 10**6))
    full = counter.bins()
    full = replace(full, count=full.count * 1000)
    traces = tuple(
        Trace(f"lane {n}", full, full, 0, () if n else ("rising", "falling"), "both")
        for n in range(MOST_CHANNELS)
    )
    data = scope_data(
        [Sweeps(trigger, full.total, traces) for trigger in TRIGGERS],
        period_ns=1e6,
        tick_ns=2,
        clock="",
        alarm="",
    )
    assert len(full) > 30_000
    assert len(json.dumps(data, separators=(",", ":"))) < 2_200_000  # the rest takes under 0.8 MB
