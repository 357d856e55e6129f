"""Google's standard credentials, the variables that name an emulator, and failures in words."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lz_core.errors import LzError, require_extra

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
SIGN_IN = (
    "run `gcloud auth application-default login`, or name a key in GOOGLE_APPLICATION_CREDENTIALS"
)


class SignInError(LzError):
    """Credentials that are missing or refused. Its message is the `cause`, and how to sign in."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause}; {SIGN_IN}"


def require_client(module: str) -> None:
    """Stop with the install command unless a module such as google.cloud.storage is there."""
    parts = module.split(".")
    for count in range(1, len(parts) + 1):
        require_extra(".".join(parts[:count]), "gcp")


def emulator(variable: str) -> str | None:
    """An empty variable is refused, since whoever set it did not mean the real service."""
    if os.environ.get(variable) == "":
        raise LzError(f"{variable} is empty: set it to the emulator's address, or unset it")
    return os.environ.get(variable)


def credentials(emulator_variable: str) -> Any:
    """Application Default Credentials. An emulator is sent none."""
    require_client("google.auth")
    from google.auth import default
    from google.auth.credentials import AnonymousCredentials
    from google.auth.exceptions import DefaultCredentialsError

    if emulator(emulator_variable):
        return AnonymousCredentials()
    try:
        return default(scopes=[_SCOPE])[0]
    except DefaultCredentialsError:
        raise SignInError("there are no usable Google Cloud credentials") from None


@contextmanager
def reaching(subject: str) -> Iterator[None]:
    """Turn what a client library raises, once it has stopped retrying, into an LzError."""
    from google.api_core import exceptions
    from google.auth.exceptions import GoogleAuthError

    try:
        yield
    except exceptions.RetryError as error:
        raise LzError(
            f"{subject}: still failing after retries ({service_message(error.cause)}); "
            "run the command again later"
        ) from None
    except (exceptions.Unauthorized, GoogleAuthError) as error:
        raise SignInError(f"{subject}: {service_message(error)}") from None
    except exceptions.GoogleAPICallError as error:
        raise LzError(f"{subject}: {service_message(error)}") from None


def service_message(error: Exception) -> str:
    """The service's own words, without the request that the library puts around them."""
    for detail in getattr(error, "errors", None) or ():
        if isinstance(detail, dict) and detail.get("message"):
            return str(detail["message"])
    if said := re.search(r'"message": "(.*?)"[,\n}]', str(error)):
        return said[1]
    return re.sub(r"^(\d+ )?[A-Z]+ https?://\S+ ", "", str(error))
