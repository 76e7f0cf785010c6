"""The tables of series and of signals are whole, and the rest of the package follows them."""

import numpy as np
import pytest
from rig.synthetic.runs import recording_of, simulate

from wiretick.analysis import Options, analyze
from wiretick.cli.summary_text import print_summary
from wiretick.data import Capture, Edges, Source
from wiretick.data.series import SERIES, measured
from wiretick.data.signals import SIGNALS
from wiretick.gate.metrics import readings
from wiretick.gate.summary_paths import resolve
from wiretick.inputs.stream import CHANNEL_NAMES
from wiretick.report.tables import figure_tables
from wiretick.timestamper.config import DEFAULT_EDGES


def test_each_row_names_a_series_of_the_summary_under_a_label_of_its_own():
    for series in SERIES:
        assert resolve(f"{series.path}.p99.9")[0] == (*series.keys, "p99.9")
        assert bool(series.baseline_name) == bool(series.percentiles)
    assert len({series.label for series in SERIES}) == len(SERIES)


def test_the_terminal_the_report_and_the_baseline_follow_the_rows(capsys):
    summary = analyze(simulate(cycles=5000).capture()).summary
    rows = [series for series, _ in measured(summary)]
    print_summary(summary.to_dict(), as_json=False)
    terminal = capsys.readouterr().out

    assert len(rows) > 5
    assert [row[0] for row in figure_tables(summary)[0].rows] == [each.title for each in rows]
    assert [f"\n{each.label}  " in terminal for each in rows] == [each.brief for each in rows]
    assert {"TIE p99", "lateness p50"} <= readings(summary.to_dict()).keys()


def test_the_signals_are_in_the_order_of_the_boards_inputs():
    assert tuple(SIGNALS) == CHANNEL_NAMES == tuple(DEFAULT_EDGES)


@pytest.mark.parametrize(
    ("channel", "edge", "events"),
    [
        ("irq", "falling", 50),
        ("cycle", "both", 100),
        ("response", "both", 100),
        ("D3", "rising", 50),
    ],
)
def test_a_channel_is_measured_on_its_signals_edges(channel, edge, events):
    toggling = Edges(np.arange(100) * 1_000_000, np.arange(100) % 2 == 0)
    recording = recording_of(Source("vcd", 1, (channel,)), {channel: toggling})
    summary = analyze(Capture(recording), Options(channel=channel)).summary
    assert (summary.source.edge, summary.events) == (edge, events)
