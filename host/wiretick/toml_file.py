"""Reads the TOML files that users write, as their editors save them."""

import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from wiretick.errors import InputError
from wiretick.text_encoding import ENCODINGS, encoding_of

MAX_BYTES = 1 << 20


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return a file's tables. An error names the file, and the line where there is one."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: is larger than 1 MiB, so it is no file of settings")
    if not (encoding := encoding_of(content)):
        raise InputError(f"{path}: is not text in {ENCODINGS}; save the file as UTF-8")
    text = content.decode(encoding)
    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except ValueError as error:
        raise InputError(f"{path}: is not valid TOML: {error}{_lookalike(text, error)}") from None
    except RecursionError:
        raise InputError(f"{path}: its lists and tables are nested too deeply") from None


def _lookalike(text: str, error: ValueError) -> str:
    """Name the character at the error if it only looks like ASCII, as pasted text may."""
    if not (place := re.search(r"at line (\d+), column (\d+)", str(error))):
        return ""
    line = re.split(r"\r\n|[\r\n]", text)[int(place[1]) - 1]
    found = line[int(place[2]) - 1 :][:1]
    if found.isascii():
        return ""
    return f"; retype the {unicodedata.name(found, ascii(found)).lower()} there"
