"""Secrets: reading them from the environment, and keeping them out of messages."""

from __future__ import annotations

import os
from collections.abc import Iterable

from lz_core.errors import LzError


def secret(variable: str, purpose: str) -> str:
    if value := os.environ.get(variable):
        return value
    raise LzError(f"set the environment variable {variable} to {purpose}")


def without(secrets: Iterable[str], message: str) -> str:
    for value in sorted(filter(None, secrets), key=len, reverse=True):
        message = message.replace(value, "***")
    return message
