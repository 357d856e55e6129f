"""The functions that make and use the keyset for sensitive columns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from landing_zone.policies import Method
from landing_zone.protection import Keyset, create_keyset, protect, reveal
from lz.calls import AnyPath, Json, Names, Result, as_names, public


@dataclass(frozen=True)
class NewKeyset(Result):
    """The keyset that was written, and its id."""

    file: Path
    keyset: str

    def to_json(self) -> Json:
        return {"file": str(self.file), "keyset": self.keyset}


@public
def keys_create(file: AnyPath) -> NewKeyset:
    """Make a keyset in a new file, outside the project. LZ_KEYSET is then to name that file."""
    return NewKeyset(Path(file), create_keyset(Path(file)).id)


@dataclass(frozen=True)
class KeyedValues(Result):
    """A value for each one that was given, in order."""

    values: list[str]

    def to_json(self) -> Json:
        return {"values": self.values}


@public
def keys_protect(values: Names, *, encrypt: bool = False) -> KeyedValues:
    """Give each value's token, or with `encrypt` its ciphertext, to search a sensitive column."""
    keyset, method = Keyset.from_environment(), Method.ENCRYPT if encrypt else Method.TOKENISE
    return KeyedValues([protect(keyset, method, value) for value in as_names(values)])


@public
def keys_reveal(values: Names) -> KeyedValues:
    """Decrypt values of an encrypted column, with the keyset that LZ_KEYSET names."""
    keyset = Keyset.from_environment()
    return KeyedValues([reveal(keyset, value) for value in as_names(values)])
