"""Holds each count and verdict of a run with stacked faults against that run's truth."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rig.synthetic.stacked_faults import Plan
from rig.synthetic.stacked_runs import Count, Stacked

from wiretick.analysis import analyze
from wiretick.data.summary import Summary
from wiretick.errors import WiretickError

Outcome = Literal["right", "null", "warned", "twin", "wrong"]
"""`warned`: not the truth, but a warning says that this figure may be off in this direction.
`twin`: the truth of another run, whose input would be the same. `wrong`: silently wrong."""
WORST_LAST: tuple[Outcome, ...] = ("right", "null", "twin", "warned", "wrong")

LEAST_COVERAGE = 0.45
"""A log that has less of the run than half, with a margin for the pairing's ends, cannot agree."""

_EITHER_WAY = (
    "missed cycles are uncertain|missed cycles there were counted by the times"
    "|check it before you trust the count of missed cycles|counted by the cycle numbers alone"
)
_TOO_FEW = "may hide a missed cycle|too uneven to check"
_TOO_MANY = "a clock that stepped looks the same|the inferred period may be wrong"
_TOO_MANY += "|one that jumps would add some|at the wrong cycles, or be false"
_STRAY = "may have been taken for it"
_MISPAIRED = f"or be false|the pairs there may be wrong|taken for its lost neighbour|{_STRAY}"
_MISPAIRED += "|paired in the place of a frame"
_NO_DELAY = "(step of that size in the|(step|slew) of the master's) clock.* would look the same"
_NO_DELAY += "|own lateness counts as unseen|unseen delays? may be mere rounding"
_ONE_EDGE = "held up together and made one edge"
_MAYBE_LOST, _MAYBE_MERGED = "may have been lost instead", "merged with a neighbour instead"
_DELAY = "lasting delay would look the same|all the others were held up|a delay too slow"
_EXCUSES = {
    "missed": (
        f"{_EITHER_WAY}|{_TOO_FEW}|{_STRAY}|{_MAYBE_LOST}",
        f"{_EITHER_WAY}|{_TOO_MANY}|{_MAYBE_MERGED}",
    ),
    "missed or late": (
        f"{_EITHER_WAY}|{_TOO_FEW}|{_STRAY}",
        f"{_EITHER_WAY}|{_TOO_MANY}|passes for late cycles",
    ),
    "skipped in the log": (
        "log's cycle numbers jump|log's cycle numbers, which|counted by the cycle numbers alone"
        "|no deadline skipped at it is counted",
        "log's cycle numbers (jump|leave out|.*would add some)",
    ),
    "merged": (f"{_MISPAIRED}|{_ONE_EDGE}|{_MAYBE_MERGED}", f"{_MISPAIRED}|{_MAYBE_LOST}"),
    "missing on the wire": (
        f"{_MISPAIRED}|{_MAYBE_LOST}",
        f"{_MISPAIRED}|{_ONE_EDGE}|{_MAYBE_MERGED}",
    ),
    "never received": (f"{_MISPAIRED}|{_ONE_EDGE}", _MISPAIRED),
    "unseen by the host": (f"{_MISPAIRED}|{_DELAY}|{_ONE_EDGE}", f"{_MISPAIRED}|{_NO_DELAY}"),
    "verdict": (f"{_MISPAIRED}|{_DELAY}", f"{_MISPAIRED}|{_NO_DELAY}"),
}
"""By figure, the warnings that bear on a value that is too low, and on one that is too high."""


@dataclass(frozen=True)
class Judgement:
    """One figure of one run."""

    figure: str
    outcome: Outcome
    found: object = None
    truth: object = None


@dataclass(frozen=True)
class Trial:
    """One run's faults and figures. A run that was refused has only nulls."""

    seed: int
    faults: tuple[str, ...]
    judgements: tuple[Judgement, ...]
    warnings: tuple[str, ...]

    @property
    def outcome(self) -> Outcome:
        """That of its worst figure."""
        return max((each.outcome for each in self.judgements), key=WORST_LAST.index)


def trial(seed: int) -> Trial:
    """Draw a run, measure it, and judge the result."""
    run = Stacked(Plan(seed))
    faults = tuple(run.plan.faults)
    with tempfile.TemporaryDirectory() as folder:
        try:
            summary = analyze(run.capture(Path(folder)), run.options).summary
        except WiretickError as refusal:
            return Trial(seed, faults, (Judgement("refused", "null"),), (str(refusal),))
    return Trial(seed, faults, tuple(judge(run, summary)), summary.warnings)


def judge(run: Stacked, summary: Summary) -> Iterator[Judgement]:
    """Yield a judgement of each figure that the run's inputs could give."""

    def count(
        figure: str, found: int | None, truth: Count, fewer: int = 0, more: int = 0
    ) -> Judgement:
        """A twin's truth may be so many `fewer` or `more`."""
        outcome: Outcome = "null" if found is None else "right"
        if found is not None and found not in truth:
            outcome = "wrong"
            if _is_excused(summary, figure, too_high=found > truth.most):
                outcome = "warned"
            elif found in truth + Count(-fewer, more):
                outcome = "twin"
        return Judgement(figure, outcome, found, truth)

    check = summary.crosscheck
    paired = check.verdict in ("agree", "disagree")
    stand_ins, unanswered = run.stand_ins, run.merged_unanswered
    if run.plan.on_wire:
        yield count("events", summary.events, run.events)
        if run.plan.kind in ("stream", "pins"):
            yield count("lost events", summary.lost_events, run.lost_events)
        # By definition, only a paired log tells a merged frame from a missed one.
        missed = run.missed if summary.merged_cycles is not None else run.without_edge
        paused = 0 if paired else run.paused
        yield count("missed", summary.missed_cycles, missed, stand_ins, paused + unanswered)
        rates, empty = summary.miss_rate, run.empty_periods
        late = Count(max(empty.least, missed.least), max(empty.most, missed.most))
        yield count(
            "missed or late", rates.missed_or_late.count if rates else None, late, stand_ins
        )
    if run.logged.sum() > 1:
        skipped = summary.internal.absent_cycles if summary.internal else None
        yield count("skipped in the log", skipped, run.skipped)
    if run.plan.on_wire and run.logged.any():
        yield count("merged", summary.merged_cycles, run.merged, unanswered)
        yield count(
            "missing on the wire",
            check.missing_on_wire_count,
            run.missing_on_wire,
            stand_ins,
            unanswered,
        )
        yield count("unseen by the host", check.unseen_by_host_count, run.unseen, 0, stand_ins)
        if "receive_ns" in run.plan.stamps:
            yield count(
                "never received", check.never_received_count, run.never_received, 0, stand_ins
            )
        faults = run.missing_on_wire + run.unseen
        verdicts = {"disagree"} if faults.most else set()
        verdicts |= {"agree"} if not faults.least and run.coverage >= LEAST_COVERAGE else set()
        outcome: Outcome = "right" if check.verdict in verdicts else "wrong" if paired else "null"
        if outcome == "wrong" and _is_excused(
            summary, "verdict", too_high=check.verdict == "disagree"
        ):
            outcome = "warned"
        yield Judgement("verdict", outcome, check.verdict, verdicts)


def _is_excused(summary: Summary, figure: str, *, too_high: bool) -> bool:
    if figure not in _EXCUSES:
        return False
    return any(re.search(_EXCUSES[figure][too_high], each) for each in summary.warnings)
