"""The section `connections`: how to reach each database. Secrets are named, never given."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, PrivateAttr, ValidationInfo, field_validator, model_validator

from landing_zone.sources.secrets import secret
from lz_core.errors import require_extra
from pipelines.project.section import Section

if TYPE_CHECKING:
    from sqlalchemy import URL

    from landing_zone.sources.database import Database

_SECRET_OPTION = re.compile(r"password|logdata|pwd|secret", re.IGNORECASE)
_SECRET_IN_QUERY = re.compile(r"(password|pwd|secret|token)\w*(=|%3D)", re.IGNORECASE)
_FILE_OPTIONS = ("sslca", "sslcapath", "jws_private_key", "jws_cert")


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("expected the name of an environment variable, in capitals")
    return name


Variable = Annotated[str, AfterValidator(_variable_name)]


class Connection(Section):
    """A source database.

    Give one of `teradata`, `url` and `url_env`. Secrets are named by their environment variables,
    and the file refuses a password itself.
    """

    teradata: str | None = None
    """The host of a Teradata system."""
    url: str | None = None
    """The SQLAlchemy URL of any other database. A SQLite path is relative to this file."""
    url_env: Variable | None = None
    """The environment variable that holds the whole URL."""
    user: str | None = None
    """The Teradata user."""
    password_env: Variable | None = None
    """The environment variable that holds the password."""
    options: dict[str, str] = {}
    """teradatasql's connection parameters, such as `logmech`, `tmode`, `database` and `sslca`.
    Unless they say otherwise, `sslmode` is `VERIFY-FULL` and `encryptdata` is true."""
    options_env: dict[str, Variable] = {}
    """The secret parameters, each with its environment variable: `{logdata: EDW_TOKEN}`."""
    isolation: str | None = None
    """SQLAlchemy's isolation level for a URL, such as `SNAPSHOT` for SQL Server. By default it is
    the level that reads one consistent state of that database."""
    _folder: Path = PrivateAttr(Path())

    @model_validator(mode="before")
    @classmethod
    def _has_no_password(cls, given: object) -> object:
        if isinstance(given, dict) and "password" in given:
            raise ValueError(
                "keep the password in an environment variable, and name it in password_env"
            )
        return given

    @field_validator("url")
    @classmethod
    def _url_has_no_password(cls, url: str) -> str:
        if re.match(r"[^/]*//[^/:@]*:.*@", url) or _SECRET_IN_QUERY.search(url):
            raise ValueError("the URL holds a secret: use password_env, or url_env for all of it")
        return url

    @field_validator("options")
    @classmethod
    def _options_have_no_secret(cls, options: dict[str, str]) -> dict[str, str]:
        for name in options:
            if _SECRET_OPTION.search(name):
                raise ValueError(
                    f"{name} is a secret: name its environment variable in options_env"
                )
        if "log" in options:
            raise ValueError("the driver's log would print the password")
        return options

    @model_validator(mode="after")
    def _is_of_one_kind(self, info: ValidationInfo) -> Self:
        if sum(each is not None for each in (self.teradata, self.url, self.url_env)) != 1:
            raise ValueError("give one of teradata (a host), url and url_env")
        if self.teradata is None and (self.user or self.options or self.options_env):
            raise ValueError("user and options are for teradata: put them in the URL")
        if self.teradata and self.isolation:
            raise ValueError("isolation is for a url")
        self._folder = info.context or Path()
        return self

    def open(self) -> Database:
        if self.teradata:
            return self._teradata(self.teradata, self._password())
        require_extra("sqlalchemy", "sql")
        from landing_zone.sources.sql_database import open_url

        return open_url(self.sql_url(), self._folder, self.isolation)

    def sql_url(self) -> URL:
        from landing_zone.sources.sql_database import parse_url

        url = self.url or secret(str(self.url_env), "the database's SQLAlchemy URL")
        return parse_url(url, self._password())

    def _password(self) -> str | None:
        return secret(self.password_env, "the password") if self.password_env else None

    def _teradata(self, host: str, password: str | None) -> Database:
        from landing_zone.sources.teradata import Teradata

        options = {"host": host, **({"user": self.user} if self.user else {}), **self.options}
        options |= {n: str(self._folder / options[n]) for n in _FILE_OPTIONS if n in options}
        secrets = {name: secret(variable, name) for name, variable in self.options_env.items()}
        return Teradata(options, secrets | ({"password": password} if password else {}))
