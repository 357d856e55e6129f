"""Wording that messages and reports share."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Such as "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
