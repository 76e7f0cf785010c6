"""The output of `rtla timerlat top`: each CPU's count, minimum, mean and maximum, but no bins."""

import re

from wiretick.data import Capture
from wiretick.inputs.file import InputFile
from wiretick.inputs.latency import histogram, rtla
from wiretick.inputs.options import ReadOptions

_HEADING = re.compile(r"\b(irq|thread|user) timer latency \(([un]s)\)")
_CONTEXTS = {"irq": "irq", "thread": "thr", "user": "usr"}
_ROW = re.compile(r"([0-9]{1,5}) #([0-9]{1,18}) (.*)")
_FIGURES = 4
"""For each context: the latest, the least, the mean and the greatest."""


def read(file: InputFile, options: ReadOptions) -> Capture:
    """Read one context over all CPUs. Without -q rtla prints many screens, and the last counts."""
    unit, doubts = "", []
    columns: list[str] = []
    rows: dict[str, tuple[int, list[str]]] = {}
    for number, words in histogram.words_by_line(file):
        line = " ".join(words)
        if headings := _HEADING.findall(line):
            columns, unit = [_CONTEXTS[name] for name, _ in headings], headings[0][1]
        elif match := _ROW.fullmatch(line):
            cpu, count, figures = match[1], int(match[2]), match[3].split()
            numbers = histogram.integers([figure for figure in figures if figure != "-"])
            if numbers is None or len(figures) != _FIGURES * len(columns):
                raise file.error(f"line {number}: does not have four figures under each heading")
            if cpu in rows and count < rows[cpu][0]:
                raise file.error(f"line {number}: another run starts; keep one run in a file")
            rows[cpu] = count, figures
        elif "events missed results" in line:
            doubts.append(rtla.MISSED)
    if not columns:
        raise file.error("holds no samples")
    at = _FIGURES * columns.index(rtla.choose_context(file, columns, options))
    threads = []
    for count, figures in rows.values():
        if own := histogram.integers(figures[at : at + _FIGURES]):
            _, lowest, mean, highest = own
            threads.append(
                histogram.Thread(overflows=count, lowest=lowest, highest=highest, mean=mean)
            )
    return histogram.capture_of(file, "rtla", threads, unit, doubts)
