"""A feed's policies: schema drift, sensitive columns and retention."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from lz_core.errors import LzError

EVERY_COLUMN = "*"  # for a layout whose fields cannot be matched to the sensitive columns


class Rule(StrEnum):
    ACCEPT = "accept"
    REFUSE = "refuse"


@dataclass(frozen=True, slots=True)
class DriftPolicy:
    """Which changes of columns a feed accepts. None accepts, with two exceptions.

    A feed with sensitive columns refuses a new column, and a file may not lack a declared one.
    """

    added: Rule | None = None
    widened: Rule | None = None
    narrowed: Rule | None = None  # and any other change of type
    dropped: Rule | None = None

    @classmethod
    def always(cls, rule: Rule) -> DriftPolicy:
        return cls(rule, rule, rule, rule)


class Method(StrEnum):
    TOKENISE = "tokenise"  # one way; refuses text whose letter case may or may not count
    EXACT = "exact"  # the same tokens, and letter case counts
    CASELESS = "caseless"  # the token of the text in lower case, without trailing blanks
    ENCRYPT = "encrypt"  # the key's holder can read it back; refuses the same text as TOKENISE
    ENCRYPT_EXACT = "encrypt_exact"  # the same ciphertext, and letter case counts
    CLEAR = "clear"  # says that a column is no longer sensitive

    @property
    def alike(self) -> Method:
        """One name for the methods that store a value in the same way."""
        return {Method.EXACT: Method.TOKENISE, Method.ENCRYPT_EXACT: Method.ENCRYPT}.get(self, self)


@dataclass(frozen=True, slots=True)
class FeedPolicy:
    drift: DriftPolicy = DriftPolicy()
    sensitive: tuple[tuple[str, Method], ...] = ()

    @property
    def protects(self) -> bool:
        return any(self.is_sensitive(name) for name, _ in self.sensitive)

    def method(self, column: str) -> Method | None:
        methods = {name.lower(): method for name, method in self.sensitive}
        return methods.get(column.lower(), methods.get(EVERY_COLUMN))

    def is_sensitive(self, column: str) -> bool:
        return self.method(column) not in (None, Method.CLEAR)

    def accepting_drift(self) -> FeedPolicy:
        """A file still may not lack a declared column, unless the policy says so."""
        dropped = Rule.ACCEPT if self.drift.dropped is Rule.ACCEPT else None
        return replace(self, drift=replace(DriftPolicy.always(Rule.ACCEPT), dropped=dropped))


@dataclass(frozen=True, slots=True)
class RetentionPolicy:
    """How long snapshots are kept, in days from the business date."""

    days: int = 90
    archive: bool = True
    archive_days: int | None = None  # None keeps the archive for good
    consumers: tuple[str, ...] = ()  # tables that must have applied a snapshot before it goes


def sensitive_column(text: str) -> tuple[str, Method]:
    """Read `email` or `notes:encrypt`."""
    name, _, method = (part.strip() for part in text.partition(":"))
    if not name or method not in ("", *Method):
        raise LzError(f"{text!r} is not like email, name:caseless, notes:encrypt or city:clear")
    return name, Method(method or Method.TOKENISE)
