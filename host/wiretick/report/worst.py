"""The worst cycles: their table, where each became late, and its signals for web/waveform.js."""

from typing import Any

from wiretick.analysis.result import Analysis
from wiretick.analysis.views import CycleView, Views
from wiretick.analysis.views.waveforms import Cutting
from wiretick.data.summary import Stats, Summary
from wiretick.report import text

_STAGE_NAMES = {
    "wakeup_ns": "wake-up",
    "compute_ns": "wake to send",
    "transmit_ns": "send to wire",
    "slave_ns": "slave",
    "receive_ns": "receive",
}
_BEFORE_THE_WIRE = ("wakeup_ns", "compute_ns", "transmit_ns")


def _medians_ns(summary: Summary) -> dict[str, float]:
    late = summary.crosscheck.late_cycles
    stats: dict[str, Stats | None] = {
        "wakeup_ns": summary.latency.wakeup_ns,
        "compute_ns": summary.latency.compute_ns,
    }
    if late:
        stats = {f"{name.removesuffix('_ns')}_ns": each for name, each in late.stages_ns.items()}
    medians = {name: each.p50 for name, each in stats.items() if each and each.p50 is not None}
    usual_ns = summary.crosscheck.usual_delay_ns
    return medians if usual_ns is None else medians | {"transmit_ns": usual_ns}


def _cause(view: CycleView, excess_ns: dict[str, float], summary: Summary) -> tuple[str, str]:
    """Return a word or two for the table, and a sentence."""
    figures = view.figures
    error_ns = figures.period_ns - (summary.nominal_period_ns or figures.period_ns)
    absent = figures.cycle - figures.before[-1].cycle - 1 if figures.before else 0
    story = f"Its period is {text.time(abs(error_ns))} too {'short' if error_ns < 0 else 'long'}."
    if absent > 0:
        story += f" {text.counted(absent, 'deadline')} before it gave no event."
    # Only what precedes the frame's arrival can move its edge.
    early = {name: ns for name, ns in excess_ns.items() if name in _BEFORE_THE_WIRE}
    if error_ns < 0 and figures.before and figures.before[-1].tie_ns > abs(figures.tie_ns):
        return "after a late one", f"{story} The cycle before it was late."
    if not early:
        return text.UNKNOWN, f"{story} The master's stamps do not say where the time went."
    stage = max(early, key=early.__getitem__)
    if error_ns <= 0 or early[stage] < 0.2 * error_ns:
        if absent > 0:
            return "no event before", f"{story} None of its own stages accounts for that."
        if error_ns > 0 and "wakeup_ns" not in early:
            where = "before the stamps"
            return where, f"{story} The time went {where} that the master's log has for it."
        return text.UNKNOWN, f"{story} None of its own stages accounts for that."
    name = _STAGE_NAMES[stage]
    return name, f"{story} It became late in {name}: {text.time(early[stage])} above the median."


def _signals(cutting: Cutting, analysis: Analysis) -> list[dict[str, Any]]:
    recording = analysis.capture.recording
    one_way = recording.source.recorded_edges if recording else {}
    return [
        {
            "name": text.printable(name, 11),
            "level": signal.level,
            "complete": signal.count == len(signal.time_ns),
            "timesNs": [round(ns, 1) for ns in signal.time_ns],
            "rising": list(map(int, signal.rising)) if one_way.get(name, "both") == "both" else [],
        }
        for name, signal in cutting.signals.items()
        if signal.count or signal.level is not None
    ]


def worst_cycles(analysis: Analysis, views: Views) -> list[dict[str, Any]]:
    """Return what the page shows of each of the worst cycles."""
    summary = analysis.summary
    medians_ns = _medians_ns(summary)
    entries = []
    for view in views.worst:
        figures, cutting = view.figures, view.cutting
        excess_ns = {k: ns - medians_ns[k] for k, ns in view.stages_ns.items() if k in medians_ns}
        largest_ns = max([1, *excess_ns.values()])
        stages = [
            {
                "name": _STAGE_NAMES[key],
                "cells": [
                    text.time(view.stages_ns[key]),
                    text.time(medians_ns[key]),
                    text.signed_time(ns),
                ],
                "percent": round(100 * max(0, ns) / largest_ns),
            }
            for key, ns in excess_ns.items()
        ]
        cause, story = _cause(view, excess_ns, summary)
        cells = [text.time(figures.time_ns, 6), text.time(figures.period_ns, 6)]
        waveform = cutting and {
            "fromNs": cutting.from_ns,
            "toNs": cutting.to_ns,
            "dueNs": (summary.nominal_period_ns or figures.period_ns) - figures.period_ns,
            "gapsNs": cutting.gaps_ns,
            "signals": _signals(cutting, analysis),
        }
        entries.append(
            {
                "cycle": text.count(figures.cycle),
                "cells": [*cells, text.signed_time(figures.tie_ns), cause],
                "story": story,
                "stages": stages,
                "relative": "transmit_ns" in excess_ns,
                "waveform": waveform,
            }
        )
    return entries
