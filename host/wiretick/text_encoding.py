"""Tells how a user's text file is encoded."""

ENCODINGS = "UTF-8, UTF-16, UTF-32 or Windows-1252"

# Given every code page, the library takes `Zeit [µs]` for Big5. With ASCII among them, it settles
# for plausible UTF-8 at once.
_CODECS = "ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 utf_32_le utf_32_be cp1252"
# Its own limit of 0.2 is meant for prose, and a VCD is mostly punctuation.
_MOST_MESS = 1.0


def encoding_of(sample: bytes) -> str | None:
    """Name the codec for a file that starts with these whole characters; None if it is no text."""
    from charset_normalizer import from_bytes  # slow to import, and many commands read no text

    matches = from_bytes(
        sample, threshold=_MOST_MESS, cp_isolation=_CODECS.split(), preemptive_behaviour=False
    )
    # The best comes first, but a few words in two scripts, as in `500μs`, look like noise to it.
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        return None
    if match.encoding in ("ascii", "utf_8"):  # what follows an ASCII sample may be any UTF-8
        return "utf_8_sig" if match.bom else "utf_8"
    return match.encoding
