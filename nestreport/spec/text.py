"""The encodings that study and data files come in."""

ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def encoding_of(raw: bytes) -> str | None:
    from charset_normalizer import from_bytes

    # Of these three, the first that is valid is right. Left to judge a longer sample by how much
    # it looks like prose, the library takes some tables in UTF-8 for Windows-1252.
    match = from_bytes(
        raw, cp_isolation=list(ENCODINGS), steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    return None if match is None else match.encoding
