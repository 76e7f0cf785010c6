"""The output of `rtla timerlat hist`."""

import math
import re

from wiretick.data import Capture
from wiretick.inputs.channels import require_channel
from wiretick.inputs.file import InputFile
from wiretick.inputs.latency import histogram
from wiretick.inputs.options import UNIT_EXPONENT, ReadOptions
from wiretick.units import format_ns

MISSED = "rtla missed events, so its figures lack samples"
_CONTEXTS = ("thr", "usr", "irq")
_COLUMN = re.compile(r"(irq|thr|usr)-[0-9]+")
_TELLING_ROWS = 10
_SUMMARY = ("min:", "avg:", "max:", "over:")


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Read one context over all CPUs: the thread's, unless `channel` is `irq` or `usr`."""
    unit = None
    columns: list[str] = []
    rows: list[list[int]] = []
    footer: dict[str, list[int]] = {}
    doubts: list[str] = []
    in_totals = False
    for number, words in histogram.words_by_line(file):
        if words[1:4] == ["time", "unit", "is"]:
            unit = {"(us)": "us", "(ns)": "ns"}.get(words[-1])
        elif words[0] == "index" and all(map(_COLUMN.fullmatch, words[1:])):
            columns = [word[:3] for word in words[1:]]
        elif columns and (row := histogram.integers(words)):
            histogram.add_row(file, number, rows, row)
        elif "events missed results" in " ".join(words):
            doubts.append(MISSED)
        elif words[0] == "all:":
            in_totals = True
        elif words[0] in _SUMMARY and not in_totals:
            figures = ["0" if word == "-" else word for word in words[1:]]
            footer[words[0]] = histogram.integers(figures) or []
        elif rows and not footer and words[0][0].isdigit():
            raise file.error(f"line {number}: is not a row of counts")
    if not columns:
        raise file.error("has no line that starts with Index; run rtla without --no-index")
    if not (unit := unit or options.time_unit):
        raise file.error("does not say its unit; give --time-unit us or ns")
    context = choose_context(file, columns, options)
    threads = histogram.threads_of(rows, len(columns))
    if all(len(footer.get(name, ())) == len(columns) for name in _SUMMARY):
        for thread, *summary in zip(threads, *(footer[name] for name in _SUMMARY), strict=True):
            thread.lowest, thread.mean, thread.highest, thread.overflows = summary
    else:
        file.warn("the summary is missing or truncated, so the worst samples may be too")
        if len(footer.get("over:", ())) != len(columns):
            doubts.append(histogram.CUT_SHORT)
        for thread, overflows in zip(threads, footer.get("over:", ()), strict=False):
            thread.overflows = overflows
    chosen = [thread for thread, own in zip(threads, columns, strict=True) if own == context]
    if (width := _bin_width(rows, chosen)) > 1:
        width_ns = width * 10 ** UNIT_EXPONENT[unit]
        file.warn(
            f"its bins are wide, so the percentiles may be up to {format_ns(width_ns)} too low"
        )
    return histogram.capture_of(file, "rtla", chosen, unit, doubts)


def choose_context(file: InputFile, columns: list[str], options: ReadOptions) -> str:
    """Return which of the columns, `irq`, `thr` or `usr`, are to be read."""
    present = [context for context in _CONTEXTS if context in columns]
    context = (options.channel or present[0]).lower()
    require_channel(file, present, context)
    if context != "thr" and not options.channel:
        file.warn(f"it has no Thr columns, so its {context.upper()} columns were read")
    return context


def _bin_width(rows: list[list[int]], threads: list[histogram.Thread]) -> int:
    """Infer `--bucket-size`, which is not printed. Nor are empty bins, so a few prove nothing."""
    lowest = [(t.lowest, min(+t.bins)) for t in threads if t.lowest is not None and +t.bins]
    if len(rows) < _TELLING_ROWS and all(exact == binned for exact, binned in lowest):
        return 1
    return math.gcd(*(row[0] for row in rows)) or int(max(t.highest or 0 for t in threads))
