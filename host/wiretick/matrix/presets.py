"""The experiments, each as a list of benches."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wiretick.bench import Bench, load_bench
from wiretick.errors import UsageError
from wiretick.loads import LOADS
from wiretick.matrix import yoon

_SHORTEST_BUS_PERIOD_US = 125
_IRQ_PRIORITY = 90

_Variants = Iterator[tuple[str, dict[str, Any]]]


@dataclass(frozen=True)
class Cell:
    """One run of an experiment."""

    load: str
    variant: str
    bench: Bench

    @property
    def name(self) -> str:
        """The name of its folder."""
        return f"{self.load}-{self.variant}".replace(" ", "-")


@dataclass(frozen=True)
class Preset:
    title: str
    duration: str
    slaves: int
    """On the default virtual bench. A bench file knows its own."""
    loads: tuple[str, ...]
    variants: Callable[[], _Variants]


def _yoon() -> _Variants:
    for tuning in yoon.TUNINGS:
        yield tuning, {"period": "1ms", "master.options.tuning": tuning}


def _proctor() -> _Variants:
    for period_us in (50, 100, 200, 500):
        for compensation in ("none", "baseline", "subtasks"):
            yield (
                f"{period_us}us {compensation}",
                {
                    "period": f"{period_us}us",
                    "master.options.tuning": "PMC",  # S is itself a compensation
                    "master.options.compensation": compensation,
                    "master.options.bus": period_us >= _SHORTEST_BUS_PERIOD_US,
                },
            )


def _shield() -> _Variants:
    for variant in ("plain", "priority", "shield", "shield+priority"):
        yield (
            variant,
            {
                "period": "15625us",
                # C alone keeps our loads off the task's CPU, which is half of a shield.
                "master.options.tuning": "PMC" if "shield" in variant else "PM",
                "system.shield": "shield" in variant,
                "system.irq_affinity": "shield" in variant,
                "system.irq_priority": _IRQ_PRIORITY if "priority" in variant else None,
            },
        )


PRESETS = {
    "yoon": Preset("Yoon's nine tunings", "10min", 59, ("none", "heavy"), _yoon),
    "proctor": Preset("Proctor's jitter compensation", "30s", 1, tuple(LOADS), _proctor),
    "shield": Preset("A 64 Hz task and the shield", "10min", 59, ("none", "heavy", "irq"), _shield),
}


def plan_cells(
    preset: str,
    bench: str | os.PathLike[str] | None = None,
    *,
    loads: Sequence[str] = (),
    overrides: Mapping[str, Any] | None = None,
) -> list[Cell]:
    """Return a preset's cells, all validated. `overrides` are dotted keys of a bench file."""
    if preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}")
    if not load_bench(bench).master_driver.ours:
        raise UsageError(f"{bench}: a matrix sets the master's tunings, so it needs wiretick's own")
    chosen, cells = PRESETS[preset], []
    common: dict[str, Any] = {"duration": chosen.duration}
    common |= {} if bench else {"slave.count": chosen.slaves}
    for load in dict.fromkeys(loads or chosen.loads):
        for variant, own in chosen.variants():
            settings = {**own, "load": load}
            if fixed := sorted(settings.keys() & (overrides or {})):
                raise UsageError(f"the preset {preset} sets {fixed[0]} itself")
            settings |= {**common, **(overrides or {})}
            cells.append(Cell(load, variant, load_bench(bench, settings, units_required=True)))
    return cells
