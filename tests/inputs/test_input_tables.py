"""Lists of times and host logs, as people save them."""

import gzip
import os
import re
import threading
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.input_files import EPOCH_NS, jittered, read

from wiretick.data import ABSENT
from wiretick.errors import InputError, UsageError
from wiretick.inputs import ReadOptions, file, open_host_log, open_input, read_host_stats, spool
from wiretick.inputs.table import rows

TIMES = jittered(40)
CYCLES = [n + (n > 20) for n in range(40)]


def seconds(ns):
    return f"{'-' * (ns < 0)}{abs(ns) // 10**9}.{abs(ns) % 10**9:09d}"


def table(header="cycle,time_s", cell=seconds, separator=","):
    lines = [f"{cycle}{separator}{cell(ns)}" for cycle, ns in zip(CYCLES, TIMES, strict=True)]
    return "\n".join([header, *lines]) + "\n"


CLEAN = table()
GERMAN = table("cycle;time_s", lambda ns: seconds(ns).replace(".", ","), ";")
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "blanks": CLEAN.replace(",", "   "),
    "decimal commas": GERMAN,
    "quoted decimal commas": table(cell=lambda ns: '"' + seconds(ns).replace(".", ",") + '"'),
    "Excel's sep line": "sep=;\n" + GERMAN,
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": table("cycle,Zeit [µs]", lambda ns: f"{ns / 1000:.3f}").encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title rows": "Timing of cell 4\nExported 2026-01-30, 14:06\n\n" + CLEAN,
    "comments": "# a, b\n" + CLEAN.replace("\n7,", "\n# paused\n7,"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "no last line feed": CLEAN.rstrip(),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "header repeated": CLEAN.replace("\n9,", "\ncycle,time_s\n9,"),
    "upper case": CLEAN.upper(),
    "upper-case micro sign": table("cycle,time [µs]".upper(), lambda ns: f"{ns / 1000:.3f}"),
    "unit in brackets": table("Cycle,Time [s]"),
    "unit in words": table("Cycle No,Time (milliseconds)", lambda ns: f"{ns / 10**6:.6f}"),
    "blanks, and a unit in brackets": table("Cycle Time (s)", separator=" "),
    "row of units": table("cycle,time\n-,ns", str),
    "unit in each cell": table("cycle,time", lambda ns: f"{ns / 1000:.3f} µs"),
    "exponents": table(cell=lambda ns: f"{ns / 1e9:.9E}"),
    "thousands": table("cycle;time_ns", lambda ns: f"{ns:,}".replace(",", "."), ";"),
    "pandas' index": ",cycle,time_s\n" + re.sub(r"(?m)^(\d+)", r"\1,\1", table("").lstrip()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(save, form):
    seen = read(save(SAVED[form]))
    assert (seen.ns, seen.cycle, seen.warnings) == (TIMES, CYCLES, "")


@pytest.mark.parametrize("block_bytes", [61, 97, 256])
@pytest.mark.parametrize("form", ["CRLF", "UTF-16", "gzip", "title rows", "empty rows"])
def test_the_size_of_blocks_and_pieces_changes_nothing(save, monkeypatch, form, block_bytes):
    monkeypatch.setattr(file, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(rows, "PIECE_CELLS", 14)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1)
    seen = read(save(SAVED[form]))
    assert (seen.ns, seen.cycle, seen.warnings) == (TIMES, CYCLES, "")


def test_seconds_since_1970_keep_every_nanosecond(save):
    times = [EPOCH_NS + ns for ns in TIMES]
    assert read(save("time_s\n" + "\n".join(map(seconds, times)))).ns == times


@pytest.mark.parametrize(
    ("origin_ns", "spelling", "step"),
    [
        (0, "{:g}".format, "10 µs"),
        (EPOCH_NS, "{:.15g}".format, "10 µs"),
        (EPOCH_NS, repr, "238 ns"),
        (EPOCH_NS, "{:.9f}".format, "238 ns"),
    ],
    ids=["printf's %g", "a spreadsheet", "Python's float", "a double"],
)
def test_times_saved_with_too_few_digits_are_warned_of(save, origin_ns, spelling, step):
    times = jittered(2000, spread=6000)
    cells = [spelling((origin_ns + ns) / 10**9) for ns in times]
    assert f"steps of {step}" in read(save("\n".join(["time_s", *cells, ""]))).warnings
    log = "cycle,send_s\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))
    assert f"steps of {step}" in open_host_log(save(log)).warnings[0]


@pytest.mark.parametrize("origin_ns", [0, 10**15, EPOCH_NS])
@pytest.mark.parametrize("step_ns", [1, 10, 100, 1000, 10**6])
def test_a_coarse_clock_is_no_loss_of_digits(save, origin_ns, step_ns):
    times = [origin_ns + ns // step_ns * step_ns for ns in jittered(1000)]
    assert read(save("\n".join(["time_s", *map(seconds, times), ""]))).warnings == ""


@pytest.mark.parametrize(
    ("name", "cell"), [("latency_ns", lambda n: TIMES[n] % 10**6), ("seq", lambda n: n + 5)]
)
def test_durations_and_counts_beside_the_times_are_no_signals(save, name, cell):
    text = f"timestamp_ns,{name}\n" + "".join(f"{ns},{cell(n)}\n" for n, ns in enumerate(TIMES))
    assert read(save(text)).ns == TIMES


def test_uneven_rows_that_are_taken_for_samples_are_warned_of(save):
    rows = (f"{ns},{int(n % 9 == 3)}\n" for n, ns in enumerate(TIMES))
    path = save("timestamp_ns,overrun\n" + "".join(rows))
    assert "give --channel events" in read(path).warnings
    assert read(path, channel="events").ns == TIMES


def test_times_finer_than_a_nanosecond_are_kept(save):
    assert read(save("time_ns\n0.25\n10.5\n20.125\n")).ns == [0.25, 10.5, 20.125]


def test_dates_are_read_across_a_change_of_offset(save):
    text = "time\n2026-03-29T01:59:59.999000001+01:00\n2026-03-29T03:00:00.000000002+02:00\n"
    first, second = read(save(text)).ns
    assert (first, second - first) == (1_774_745_999_999_000_001, 1_000_001)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.integers(-(10**18), 10**18), min_size=3, max_size=8, unique=True).map(sorted),
    st.sampled_from([("s", 9), ("ms", 6), ("us", 3), ("ns", 0)]),
    st.sampled_from(["{}", "{} ", '"{}"', "{}\u00a0"]),  # the last is not for the compiled parser
)
def test_both_parsers_read_any_time_exactly(tmp_path_factory, times, unit, spelling):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    cells = [spelling.format(f"{ns}e-{unit[1]}") for ns in times]
    path.write_text("\n".join([f"time_{unit[0]}", *cells, ""]), encoding="utf-8")
    assert read(path).ns == times


AMBIGUOUS = [
    ("time\n1\n2\n3\n", "the unit of the column 'time' is unknown; give --time-unit"),
    ("1\n2\n3\n", "give --time-unit"),
    ("Time [?s]\n1\n2\n3\n", "the unit of the column 'Time [?s]' is unknown"),
    ("time_\ufffds\n1\n2\n3\n", "the unit of the column 'time_\ufffds' is unknown"),
    ("time\n(?s)\n1\n2\n3\n", "the unit of the column 'time' is unknown"),
    ("time_ms;cycle\n1.000;1\n2.000;2\n", "'1.000' may have decimals or thousands; give --decimal"),
    ("0,001\n0,002\n0,003\n", "give --decimal point or --decimal comma"),
    ("sample,D0\n0,0\n5,1\n9,0\n", "give --sample-rate"),
    ("speed,torque\n1,2\n3,4\n", "no column of times among 'speed', 'torque'"),
    ("title\n\ntime_ns\n10\n20\n15\n30\n", "line 6: time runs backwards"),
    ("time_ns\n10\n20\nabc\n30\n40\n", "line 4: column 'time_ns' has 'abc'"),
    ("time_ns\nNaN\n20\n30\n", "line 2: column 'time_ns' has 'NaN'"),
    ("time_ns\nabout 10\n20\n30\n", "line 2: column 'time_ns' has 'about 10'"),
    ("time_s,D0\n,0\n2,1\n3,0\n", "line 2: column 'time_s' has ''"),
    ("cycle,time_ns\n1,10\n2,\n3,30\n4,40\n", "line 3: column 'time_ns' has ''"),
    ("cycle,time_ns\n7,10\n8,20\n2,30\n", "line 4: the cycle number is 2 after 8"),
    ("time_ns\n" + "1.76978E+18\n" * 9, "saved with too few digits"),
    ("time_s\n1\n2\n1e300\n3\n4\n", "line 4"),
    ("time_ns\n", "has no rows of times"),
    ("", "is empty"),
    ("Dear reader,\nthis is prose.\n", "has no table"),
    (bytes(range(256)), "is in no format that wiretick reads"),
    (b"\xd0\xcf\x11\xe0" + bytes(99), "is an Excel workbook"),
    (b"\xfd7zXZ\0" + bytes(99), "is packed with xz"),
]


@pytest.mark.parametrize(("content", "message"), AMBIGUOUS, ids=[m for _, m in AMBIGUOUS])
def test_what_is_ambiguous_or_wrong_is_named(save, content, message):
    path = save(content)
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        read(path)
    assert str(raised.value).startswith(str(path))


@pytest.mark.parametrize(
    ("text", "options", "expected_ns"),
    [
        ("time\n1\n2\n3\n", {"time_unit": "ms"}, [10**6, 2 * 10**6, 3 * 10**6]),
        ("time_us;cycle\n1.000;1\n2.000;2\n", {"decimal": "point"}, [1000, 2000]),
        ("time_us;cycle\n1.000;1\n2.000;2\n", {"decimal": "comma"}, [10**6, 2 * 10**6]),
        ("0.5,0\n1.5,1\n2.5,0\n", {"time_unit": "us"}, [1500, 2500]),
        ("0,001\n0,002\n", {"decimal": "comma", "time_unit": "s"}, [10**6, 2 * 10**6]),
        ("sample,D0\n0,0\n5,1\n9,0\n", {"sample_rate": "24MHz"}, [Fraction(625, 3), 375]),
    ],
)
def test_the_option_that_a_message_names_settles_it(save, text, options, expected_ns):
    assert read(save(text), **options).ns == expected_ns


def test_the_files_own_unit_outranks_the_option_but_not_in_silence(save):
    seen = read(save(CLEAN), time_unit="ms")
    assert seen.ns == TIMES
    assert "--time-unit does not apply" in seen.warnings


@pytest.mark.parametrize(
    "options",
    [
        {"time_unit": "min"},
        {"sample_rate": "0Hz"},
        {"sample_rate": "12,500kHz"},
        {"threshold": float("nan")},
    ],
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(UsageError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


@pytest.mark.parametrize("text", [CLEAN, table("cycle,time_ns", str), GERMAN])
def test_a_table_cut_anywhere_in_its_last_row_gives_the_whole_rows(save, text):
    for cut in range(2, len(text.splitlines()[-1]) + 1):
        seen = read(save(text[:-cut]))
        assert seen.ns == TIMES[:-1]
        assert "line 41" in seen.warnings


def test_a_truncated_gzip_file_gives_what_it_holds(save):
    times = jittered(5000)
    packed = gzip.compress(("time_s\n" + "\n".join(map(seconds, times))).encode())
    seen = read(save(packed[: len(packed) // 2]))
    assert len(seen.ns) > 2000
    assert seen.ns == times[: len(seen.ns)]
    assert "truncated" in seen.warnings


def test_a_line_of_words_under_the_header_is_no_row(save):
    assert read(save("time_ns\nwhen it came\n# run 7\n-----\n10\n20\n")).ns == [10, 20]


def test_a_total_under_the_table_is_no_event(save):
    seen = read(save(CLEAN + "Total,0.82\n"))
    assert seen.ns == TIMES
    assert "it is a total" in seen.warnings
    assert read(save("Time [s],CLK\n0,0\n1,1\n3,0\n4,1\nTotal,2\n")).rises_ns == [10**9, 4 * 10**9]


def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_text, args=[CLEAN])
    writer.start()
    assert read(pipe).ns == TIMES
    writer.join()


def test_a_folder_or_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        open_input(tmp_path)
    with pytest.raises(InputError, match="nothing: cannot be read: No such file"):
        open_input(tmp_path / "nothing")


PAST_LIMITS = {
    "a line of more than 1 MiB": lambda: gzip.compress(b"time_ns\n" + b"1" * (40 << 20), 1),
    "more than 1,024 columns": lambda: "time_ns" + ",a" * 2000 + "\n1" + ",0" * 2000 + "\n",
    "no table in its first 200 lines": lambda: "title\n" * 500 + CLEAN,
    "100,000 lines with no row after line 41": lambda: CLEAN + "\n" * (4 << 20) + "99,9\n",
    "times repeat the one before": lambda: "time_ns\n" + "4\n" * (2 << 20) + "3\n",
    "gzipped twice": lambda: gzip.compress(gzip.compress(CLEAN.encode())),
    "nested more than 32 deep": lambda: '{"a":' * 33 + "1" + "}" * 33,
    "is JSON nested": lambda: "[" * 200_000,
    "scopes nested more than 64 deep": lambda: "$scope module a $end\n" * 65 + "$enddefinitions",
}


@pytest.mark.parametrize("message", PAST_LIMITS)
def test_a_file_past_a_limit_is_refused(save, message):
    with pytest.raises(InputError, match=message):
        read(save(PAST_LIMITS[message]()))


HOST_LOG = (
    "cycle,deadline_ns,wake_ns,send_ns,receive_ns\n1,1000,1010,1020,1500\n3,3000,3011,3025,\n"
)


@pytest.mark.parametrize(
    "content",
    [
        HOST_LOG,
        HOST_LOG.upper().replace(",", ";").encode("utf-16"),
        "Log\nSend (µs)\tCycle\tRx [us]\tWake-up (ns)\tdeadline_ns\n"
        "1,02\t1\t1,5\t1010\t1000\n3,025\t3\tNA\t3011\t3000\n",
    ],
)
def test_a_host_log_reads_the_same_however_it_was_saved(save, content):
    for log in (open_host_log(save(content)), open_input(save(content)).host_log):
        (chunk,) = log.chunks()
        stamps = (chunk.cycle, chunk.deadline_ns, chunk.wake_ns, chunk.send_ns, chunk.receive_ns)
        expected = [[1, 3], [1000, 3000], [1010, 3011], [1020, 3025], [1500, ABSENT]]
        assert [column.tolist() for column in stamps] == expected


def test_a_host_clock_may_be_set_back_but_not_run_backwards(save):
    log = open_host_log(save("cycle,send_ns\n1,100\n2,200\n3,50\n4,150\n"))
    assert "line 4: send_ns runs backwards" in log.warnings[0]
    with pytest.raises(InputError, match="line 3: send_ns runs backwards, too often"):
        open_host_log(save("cycle,send_ns\n" + "".join(f"{n},{99 - n}\n" for n in range(30))))


def test_stamps_of_another_clock_than_send_ns_are_left_out(save):
    rows = (f"{n},{ns - 900},{EPOCH_NS + ns - 50},{EPOCH_NS + ns}\n" for n, ns in enumerate(TIMES))
    log = open_host_log(save("cycle,deadline_ns,wake_ns,send_ns\n" + "".join(rows)))
    (chunk,) = log.chunks()
    assert (chunk.deadline_ns, set(chunk.send_ns - chunk.wake_ns)) == (None, {50})
    assert "'deadline_ns' was not used" in log.warnings[0]


def test_a_list_of_times_is_no_host_log(save):
    with pytest.raises(InputError, match="needs the columns cycle and send_ns; this has 'cycle'"):
        open_host_log(save(CLEAN))


def test_host_statistics_are_read_and_checked(save):
    good = '{"count": 9, "min_ns": 990, "MAX_NS": "1010", "mean_ns": 1000.5, "sd_ns": 3}'
    stats = read_host_stats(save(good.encode("utf-16")))
    assert (stats.count, stats.min_ns, stats.max_ns, stats.mean_ns) == (9, 990, 1010, 1000.5)
    for old, new, message in [
        ('"sd_ns": 3', '"sd": 3', "lacks sd_ns"),
        ("1000.5", "2000", "does not lie between"),
        ("990", "NaN", "min_ns is 'nan'"),
        ("3}", "3", "truncated"),
        (good, "cycle,send_ns", r"is not valid JSON \(Expecting value\)$"),
    ]:
        with pytest.raises(InputError, match=message):
            read_host_stats(save(good.replace(old, new)))
