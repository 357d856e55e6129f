"""The properties of encodings that the readers and writers depend on."""

from __future__ import annotations

import codecs
from functools import cache

from lz_core.layouts import Binary, Opaque, RecordLayout

_ASCII = bytes(range(128))
EBCDIC_NEW_LINE = "\x85"


@cache
def extends_ascii(encoding: str) -> bool:
    """Whether a byte below 128 always stands for its ASCII character."""
    text = bytes(range(256)).decode(encoding, "replace")
    return len(text) == 256 and text.startswith(_ASCII.decode())


def is_ebcdic(encoding: str) -> bool:
    return " ".encode(encoding) == b"\x40"


def is_transcoded(layout: RecordLayout) -> bool:
    """Whether the file must become UTF-8 before its line ends can be found."""
    is_text = not isinstance(layout.format, Binary | Opaque)
    return is_text and not extends_ascii(field_encoding(layout))


def block_encoding(layout: RecordLayout) -> str:
    return "utf-8" if is_transcoded(layout) else field_encoding(layout)


def field_encoding(layout: RecordLayout) -> str:
    """The layout's encoding for a piece of the file, which has no byte-order mark."""
    name = codecs.lookup(layout.encoding).name
    if name in ("utf-16", "utf-32"):
        big = isinstance(layout.format, Binary) and layout.format.byte_order == "big"
        return f"{name}-be" if big else f"{name}-le"
    return name.removesuffix("-sig")


def undecodable(encoding: str) -> str:
    return f"the bytes are not {encoding} text; name the file's encoding (--encoding)"
