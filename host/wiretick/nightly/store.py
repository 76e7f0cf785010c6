"""The history database: each night, and each scenario's verdict, summary and manifest."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from wiretick.errors import InputError
from wiretick.gate.comparable import Setup
from wiretick.gate.verdict import Item, Result, Verdict

FILE_NAME = "history.sqlite"
FORMAT = 1
_APPLICATION = int.from_bytes(b"WTCK")
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE nights (
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,
    commit_id TEXT
);
CREATE TABLE results (
    night INTEGER NOT NULL REFERENCES nights,
    scenario TEXT NOT NULL,
    run TEXT NOT NULL,
    result TEXT NOT NULL,
    items TEXT NOT NULL,
    summary TEXT NOT NULL,
    manifest TEXT NOT NULL,
    starts_baseline INTEGER NOT NULL,
    pruned INTEGER NOT NULL,
    PRIMARY KEY (scenario, night)
);
COMMIT;
"""


@dataclass(frozen=True)
class Night:
    id: int
    started: datetime
    commit: str | None


@dataclass(frozen=True)
class Record:
    """One scenario on one night."""

    night: Night
    scenario: str
    run: str
    """The run's folder, from the database's."""
    verdict: Verdict
    summary: Mapping[str, Any]
    manifest: Mapping[str, Any]
    """These two are empty if nothing was recorded."""
    starts_baseline: bool = False
    pruned: bool = False

    @property
    def setup(self) -> Setup:
        return Setup.of(self.manifest, self.summary)

    @property
    def measured(self) -> bool:
        """Whether the figures describe a master that ran to the end, on a sound bench."""
        return self.verdict.items[0].result is Result.PASS


class Store:
    """Every change is committed at once."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self.path = connection, path

    def begin_night(self, started: datetime, commit: str | None) -> Night:
        row = self._connection.execute(
            "INSERT INTO nights (started, commit_id) VALUES (?, ?)",
            (started.isoformat(timespec="seconds"), commit),
        )
        return Night(row.lastrowid or 0, started, commit)

    def save(self, record: Record) -> None:
        documents = (record.verdict.to_dict()["items"], record.summary, record.manifest)
        self._connection.execute(
            "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(record.night.id, record.scenario, record.run, record.verdict.result.value),
                *map(json.dumps, documents),
                *(record.starts_baseline, record.pruned),
            ),
        )

    def scenarios(self) -> list[str]:
        rows = self._connection.execute("SELECT DISTINCT scenario FROM results ORDER BY scenario")
        return [str(name) for (name,) in rows]

    def records(self, scenario: str) -> list[Record]:
        """Return a scenario's results, oldest first."""
        rows = self._connection.execute(
            "SELECT id, started, commit_id, run, items, summary, manifest, starts_baseline, pruned"
            " FROM results JOIN nights ON id = night WHERE scenario = ? ORDER BY id",
            (scenario,),
        )
        try:
            return [_record(scenario, row) for row in rows]
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise InputError(f"{self.path}: a result of {scenario!r} is damaged: {error}") from None


def _record(scenario: str, row: tuple[Any, ...]) -> Record:
    night, started, commit, run, items, summary, manifest, starts_baseline, pruned = row
    judged = [
        Item(x["kind"], x["name"], Result(x["result"]), x["message"]) for x in json.loads(items)
    ]
    if not judged:
        raise ValueError("it has no verdict")
    began = datetime.fromisoformat(started)
    if began.tzinfo is None or not isinstance(commit, str | None) or not isinstance(run, str):
        raise ValueError("its time, commit or folder is of the wrong kind")
    return Record(
        Night(night, began, commit),
        scenario,
        run,
        Verdict(tuple(judged)),
        {**json.loads(summary)},
        {**json.loads(manifest)},
        bool(starts_baseline),
        bool(pruned),
    )


@contextmanager
def open_store(place: Path, *, write: bool = False) -> Iterator[Store]:
    """Open a database, or the one in a folder of results. Only a writer creates it."""
    path = place / FILE_NAME if place.is_dir() else place
    if not write and not path.is_file():
        raise InputError(f"{path} does not exist; `wiretick nightly` makes it")
    address = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=60, isolation_level=None)) as db:
            if write and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.executescript(_SCHEMA)
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise InputError(f"{path} is not a history of wiretick's")
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
                raise InputError(f"{path} has format {found}; it needs a later wiretick")
            yield Store(db, path)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
