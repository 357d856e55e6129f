"""What a failed job means: a fault of the SQL, a passing one of the service, or a lasting one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from lz_core.errors import LzError
from lz_warehouse.interface import QueryError

# https://cloud.google.com/bigquery/docs/error-messages
_OF_THE_SQL = ("invalidQuery", "invalid", "notFound", "duplicate")
_PASSING = (
    "backendError",
    "internalError",
    "rateLimitExceeded",
    "jobBackendError",
    "jobInternalError",
    "jobRateLimitExceeded",
)
_CONTENTION = re.compile(
    r"^(Query error: )?(Exceeded rate limits|Could not serialize access to table|"
    r"Transaction is aborted due to concurrent update|"
    r"(Resources exceeded during query execution: )?Too many DML statements outstanding)"
)
_POSITION = re.compile(r" at \[(?:(\d+)|[^\]\s]+:\d+):\d+\]$")
_ADVICE = {
    "bytesBilledLimitExceeded": "raise maximum_bytes_billed under targets.gcp in lz.yaml",
    "responseTooLarge": "a query may give 10 GB: export or compare it in slices",
    "accessDenied": "the page docs/reference/google-cloud.md lists the roles that lz needs",
}


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    message: str

    @classmethod
    def of(cls, error: Mapping[str, str]) -> Failure:
        return cls(error.get("reason", ""), error.get("message", ""))

    @property
    def is_passing(self) -> bool:
        return self.reason in _PASSING or _CONTENTION.match(self.message) is not None

    @property
    def is_of_the_sql(self) -> bool:
        return self.reason in _OF_THE_SQL and not self.is_passing

    @property
    def may_be_handled(self) -> bool:
        """Whether Teradata has such an error too, so that a script's handler may expect it."""
        return self.is_of_the_sql or self.reason == "accessDenied"

    def error(self, job: str | None = None, line: int | None = None) -> LzError:
        """`line` is that of the statement, where the message names a place in a procedure."""
        text = _POSITION.sub("", self.message).removeprefix("Query error: ")
        if self.is_of_the_sql:
            at = _POSITION.search(self.message)
            return QueryError(text, int(at[1]) if at and at[1] else line)
        advice = f"; {_ADVICE[self.reason]}" if self.reason in _ADVICE else ""
        subject = f"BigQuery job {job}" if job else "BigQuery"
        return LzError(f"{subject}: {text.removesuffix('.')}{advice}")
