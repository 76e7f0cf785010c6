"""Reads a binary host log in one piece."""

from types import SimpleNamespace

import numpy as np

from wiretick.inputs.hostlog_binary import open_host_log


def read_log(path):
    """The whole log, with a column as each attribute."""
    log = open_host_log(path)
    chunks = list(log.chunks())
    filled = [chunk for chunk in chunks if chunk.cycle.size]
    columns = {
        name: None if first is None else np.concatenate([getattr(c, name) for c in filled])
        for name, first in (vars(filled[0]).items() if filled else ())
        if name != "warnings"
    }
    warnings = " ".join(text for chunk in chunks for text in chunk.warnings)
    return SimpleNamespace(**columns, header=log, warnings=warnings)
