"""Histograms of cyclictest and rtla."""

import re

import pytest
from tests.support.input_files import CYCLICTEST, CYCLICTEST_JSON, CYCLICTEST_LIST, RTLA, RTLA_TOP

import wiretick
from wiretick.errors import InputError
from wiretick.inputs import ReadOptions, open_input


def histogram(path, **options):
    return open_input(path, ReadOptions(**options)).wakeup


def figures(found):
    bins = dict(zip(found.value_ns.tolist(), found.counts.tolist(), strict=True))
    return bins, found.overflows, found.min_ns, found.max_ns


WITH_SUMMARY_COLUMN = (
    re.sub(r"(?m)^\d+ (\d+)\t(\d+)$", lambda m: f"{m[0]}\t{int(m[1]) + int(m[2]):06d}", CYCLICTEST)
    .replace("000000098", "000000098 000000198")
    .replace("750000", "750000 750000")
    .replace("00000 00002", "00000 00002 00002")
)
STATUS = "T: 0 ( 4242) P:80 I:1000 C:     50 Min:      1 Act:    2 Avg:    2 Max:       3\n\x1b[2A"


@pytest.mark.parametrize(
    "content",
    [
        CYCLICTEST,
        WITH_SUMMARY_COLUMN,
        "policy: fifo: loadavg: 0.10 0.20 0.30 1/99 4242\n\n" + STATUS * 3 + CYCLICTEST,
        CYCLICTEST.replace("\n", "\r\n\r\n").encode("utf-16"),
    ],
    ids=["-h", "-H", "status lines", "saved on Windows"],
)
def test_cyclictests_worst_samples_are_beyond_its_bins(save, content):
    found = histogram(save(content))
    assert figures(found) == ({1000: 100, 2000: 97, 3000: 1}, 2, 1000, 750_000_000)
    assert found.mean_ns == 3_751_500


def test_cyclictests_text_does_not_say_its_unit_so_that_is_said(save):
    assert "read as microseconds" in histogram(save(CYCLICTEST)).warnings[0]
    found = histogram(save(CYCLICTEST), time_unit="ns")
    assert (found.max_ns, found.warnings) == (750_000, ())


def test_a_histogram_without_its_footer_claims_no_maximum(save):
    found = histogram(save(CYCLICTEST[: CYCLICTEST.index("# Total")]))
    assert figures(found) == ({1000: 100, 2000: 97, 3000: 1}, 0, None, None)
    assert "truncated" in found.warnings[-1]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (CYCLICTEST, None),
        (RTLA[: RTLA.index("count:")], None),
        (CYCLICTEST[: CYCLICTEST.index("# Total")], "worst samples"),
        (RTLA[: RTLA.index("over:")], "worst samples"),
        (RTLA + "46 (24.12%) events missed, results might not be accurate\n", "rtla missed"),
    ],
    ids=["whole", "--no-summary", "cyclictest cut", "rtla cut", "events missed"],
)
def test_a_histogram_that_lacks_samples_is_invalid(save, content, reason):
    summary = wiretick.analyze(save(content)).summary
    assert summary.valid is (reason is None)
    assert reason is None or reason in summary.invalid_reasons[0]


def test_rtlas_wider_bins_are_warned_of(save):
    assert histogram(save(RTLA)).warnings == ()
    wide = RTLA.replace("\n1    ", "\n10   ").replace("\n4    ", "\n40   ")
    wide = wide.replace("min:          0         4         0         1", "min: 2 43 3 17")
    assert "percentiles may be up to 10 µs too low" in histogram(save(wide)).warnings[0]


def test_cyclictests_status_lines_alone_give_the_last_figures(save):
    later = STATUS.replace("C:     50", "C:    150").replace("Max:       3", "Max:      17")
    assert figures(histogram(save(STATUS + later + "\n"))) == ({}, 150, 1000, 17_000)


def test_a_footer_cut_within_a_number_gives_no_wrong_figure(save):
    found = histogram(save(CYCLICTEST[: CYCLICTEST.index("2\n# Histogram Overflow at")]))
    assert found.max_ns in (None, 750_000_000)
    assert "truncated" in found.warnings[-1]


@pytest.mark.parametrize(("in_ns", "unit_ns"), [("0", 1000), ("1", 1)])
def test_cyclictests_json_states_its_unit(save, in_ns, unit_ns):
    found = histogram(save(CYCLICTEST_JSON.replace('in_ns": 0', f'in_ns": {in_ns}')))
    assert figures(found) == ({unit_ns: 10, 2 * unit_ns: 88}, 2, unit_ns, 750_000 * unit_ns)


def test_rtla_gives_the_threads_latency_unless_told_otherwise(save):
    assert figures(histogram(save(RTLA))) == ({1000: 20, 4000: 179}, 1, 1000, 304_000)
    assert figures(histogram(save(RTLA), channel="IRQ")) == ({0: 165, 1000: 35}, 0, 0, 1000)
    in_ns = RTLA.replace("microseconds (us)", "nanoseconds (ns)")
    assert histogram(save(in_ns)).max_ns == 304


def test_the_wider_columns_of_a_status_line_show_nanoseconds(save):
    line = "T: 0 (  199) P:90 I:3000 C:     25 Min: 139483 Act:  172924 Avg: 1793820 Max:10729260\n"
    assert figures(histogram(save(line))) == ({}, 25, 139_483, 10_729_260)
    assert histogram(save(STATUS)).max_ns == 3000


def test_each_listed_sample_counts_and_a_gap_in_the_list_is_a_doubt(save):
    bins = dict.fromkeys([63_000, 98_000, 512_000, 658_000, 776_000], 1)
    assert figures(histogram(save(CYCLICTEST_LIST))) == (bins, 0, 63_000, 776_000)
    summary = wiretick.analyze(save(CYCLICTEST_LIST.replace(":       2:", ":       9:"))).summary
    assert "lacks 7 of its samples" in summary.invalid_reasons[0]


def test_rtlas_top_gives_its_last_screen(save):
    found = histogram(save(RTLA_TOP))
    assert figures(found) == ({}, 80, 238_380, 3_086_920)
    assert found.mean_ns == pytest.approx(732_100, abs=1)  # as its row ALL has it
    assert histogram(save(RTLA_TOP), channel="irq").max_ns == 2_896_190


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CYCLICTEST * 2, "line 17: the bins start again"),
        (STATUS + STATUS.replace("4242", "4250"), "line 2: another run starts"),
        (re.sub(r"\t\d+", "", CYCLICTEST), "its footer is of 2 threads, and its rows are of 1"),
        (CYCLICTEST.replace("000090", "000091"), "adds up to 101, but its # Total is 100"),
        (RTLA.replace("# Time unit is microseconds (us)\n", ""), "give --time-unit"),
        (CYCLICTEST_JSON[:-9], "as if it were truncated"),
        ('{"count": 1, "mean_ns": 2}', "give it as --host-stats"),
        (CYCLICTEST_LIST * 2, "line 16: another run starts"),
        (RTLA_TOP * 2, "line 18: another run starts"),
        (RTLA_TOP.replace("273220", ""), "line 4: does not have four figures"),
        ("# RTLA osnoise histogram\n# Time unit is microseconds (us)\n", "use rtla timerlat"),
        ("Index   CPU-000   CPU-001\n0         12581     12725 \n", "is from rtla osnoise"),
    ],
    ids=range(12),
)
def test_a_wrong_histogram_is_named(save, content, message):
    with pytest.raises(InputError, match=message):
        histogram(save(content))
