"""Nights in simulated time, as summaries, as rows of a history and as folders."""

from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
from rig.synthetic.nights import Night

from wiretick.gate.limits import judge
from wiretick.nightly.store import Record
from wiretick.runs import RunWriter, files, open_run

FIRST_NIGHT = datetime(2026, 3, 1, 1, tzinfo=UTC)


@cache
def _night(seed):
    return Night.of(np.random.default_rng(seed).lognormal(np.log(5000), 0.8, 30_000))


def summary(seed=0, scale=1.0, **keys):
    """A night whose scale varies by 5 % with the seed."""
    factor = np.random.default_rng([seed, 1]).lognormal(0, 0.05)
    return _night(seed % 50).summary(scale * factor) | keys


def add_night(store, summary, *, scenario="idle", commit=None, limits=(), **manifest):
    number = len(store.records(scenario))
    night = store.begin_night(FIRST_NIGHT + timedelta(days=number), commit)
    verdict = judge(summary, limits)
    record = Record(night, scenario, f"runs/{scenario}/{night.id}", verdict, summary, manifest)
    store.save(record)
    return record


def write_run(folder, summary, **manifest):
    """A run with this summary, whose raw file is only a placeholder."""
    with RunWriter(folder, files={"stream": files.STREAM}, **manifest) as writer:
        (folder / files.STREAM).write_bytes(b"raw")
        (folder / files.REPORT).write_text(f"the report of {folder.name}")
        files.write_json(folder / files.SUMMARY, summary)
        writer.finish()
    return open_run(folder)


def damaged(tree, seeded):
    """A copy of a JSON object, with something else in one place."""
    key = seeded.choice(list(tree))
    if isinstance(tree[key], dict) and tree[key] and seeded.random() < 0.85:
        return tree | {key: damaged(tree[key], seeded)}
    odd = [None, True, -1, 0, 1e-300, 1e308, -1e308, 10**400, "x", [], [1], [{}], {}, {"id": 1}]
    return tree | {key: seeded.choice(odd)}
