"""Channel names: finding the one that the user means, and the ones that have a role."""

from collections.abc import Iterable, Sequence

from wiretick.data.signals import CYCLE_SIGNALS, SIGNALS
from wiretick.inputs.file import InputFile, listed, quoted

LIST_CHANNEL = "events"
"""The one channel of a plain list of times."""

CYCLE_ROLES = CYCLE_SIGNALS
ROLES = (*SIGNALS, "trigger")


def tidy_names(names: Iterable[str], wanted: str | None) -> tuple[str, ...]:
    """Make a file's names unique, and spell them as the rest of wiretick will ask for them.

    `IRQ` becomes `irq`, and a name that differs from `wanted` only in case becomes `wanted`,
    unless the file has that spelling too.
    """
    given = ["".join(filter(str.isprintable, name)).strip() for name in names]
    present = set(given)
    spellings = {role: role for role in ROLES}
    if wanted is not None:
        spellings[wanted.casefold()] = wanted
    tidy: dict[str, None] = {}
    for position, name in enumerate(given):
        spelling = spellings.get(name.casefold(), name)
        candidate = name if spelling in present else spelling
        while not candidate or candidate in tidy:
            candidate = f"{candidate}#{position}"
        tidy[candidate] = None
    return tuple(tidy)


def require_channel(file: InputFile, names: Sequence[str], wanted: str | None) -> None:
    """Refuse a `--channel` that the file lacks."""
    if wanted is not None and wanted not in names:
        raise file.error(f"has no channel {quoted(wanted)}; give --channel one of {listed(names)}")
