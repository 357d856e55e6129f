"""The keys that protect sensitive data: three Tink keysets in one file."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from lz_core.errors import DataError, LzError, require_extra, require_version

KEYSET_VARIABLE = "LZ_KEYSET"
FORMAT_VERSION = 1
TOKEN_BYTES = 16


class Keyset:
    def __init__(self, path: Path) -> None:
        tink = _tink()
        try:
            stored = json.loads(path.read_bytes())
            require_version(path, stored["format_version"], FORMAT_VERSION)
            self._tokens = _handle(stored["tokens"]).primitive(tink.prf.PrfSet).primary()
            self._values = _handle(stored["values"]).primitive(tink.daead.DeterministicAead)
            self._files = _handle(stored["files"]).primitive(tink.streaming_aead.StreamingAead)
        except (ValueError, KeyError, TypeError, tink.TinkError):
            raise LzError(f"{path} is not a keyset that `lz keys create` made") from None
        self._failure = tink.TinkError
        self.id = self.token(b"\xffkeyset")  # no text has these bytes

    @classmethod
    def from_environment(cls) -> Keyset:
        if not (path := os.environ.get(KEYSET_VARIABLE)):
            raise LzError(
                f"sensitive columns need a key: set {KEYSET_VARIABLE} to the keyset's file, "
                "which `lz keys create FILE` makes"
            )
        return cls(Path(path))

    def token(self, value: bytes) -> str:
        token: bytes = self._tokens.compute(value, TOKEN_BYTES)
        return token.hex()

    def encrypt(self, value: bytes) -> bytes:
        """Deterministic, so that equal values stay equal."""
        return bytes(self._values.encrypt_deterministically(value, b""))

    def decrypt(self, value: bytes) -> bytes:
        try:
            return bytes(self._values.decrypt_deterministically(value, b""))
        except self._failure:
            raise DataError("this keyset did not encrypt that value") from None

    @contextmanager
    def encrypting(self, stream: Any) -> Iterator[BinaryIO]:
        """Its end closes `stream`."""
        try:
            with self._files.new_encrypting_stream(stream, b"") as encrypting:
                yield encrypting
        except self._failure as error:  # Tink turns the stream's errors into its own
            cause = str(error).partition("\n")[0]
            raise LzError(f"the encrypted copy could not be written: {cause}") from None

    def decrypting(self, stream: BinaryIO) -> BinaryIO:
        decrypting: BinaryIO = self._files.new_decrypting_stream(stream, b"")
        return decrypting


def create_keyset(path: Path) -> Keyset:
    """Only its owner can read the file, and one that exists is never replaced."""
    tink = _tink()
    templates = {
        "tokens": tink.prf.prf_key_templates.HMAC_SHA256,
        "values": tink.daead.deterministic_aead_key_templates.AES256_SIV,
        "files": tink.streaming_aead.streaming_aead_key_templates.AES256_GCM_HKDF_1MB,
    }
    stored: dict[str, object] = {"format_version": FORMAT_VERSION}
    for name, template in templates.items():
        handle, access = tink.new_keyset_handle(template), tink.secret_key_access.TOKEN
        stored[name] = json.loads(tink.json_proto_keyset_format.serialize(handle, access))
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        json.dump(stored, file, indent=1)
    return Keyset(path)


def _handle(keyset: object) -> Any:
    tink = _tink()
    return tink.json_proto_keyset_format.parse(json.dumps(keyset), tink.secret_key_access.TOKEN)


def _tink() -> Any:
    require_extra("tink", "encryption")
    import tink.daead
    import tink.prf
    import tink.secret_key_access
    import tink.streaming_aead

    for primitive in (tink.daead, tink.prf, tink.streaming_aead):
        primitive.register()
    return tink
