"""One statement or file must never cost the user the rest of an estate."""

from collections.abc import Iterator
from contextlib import contextmanager

from converters.codes import ScriptCode
from converters.findings import UntranslatableError


@contextmanager
def own_faults_as_findings() -> Iterator[None]:
    try:
        yield
    except (UntranslatableError, MemoryError):
        raise
    except RecursionError:
        message = "this nests too deeply"
        raise UntranslatableError(ScriptCode.NESTING_TOO_DEEP, message) from None
    except Exception as error:
        message = f"internal error, {type(error).__name__}: {error}"
        raise UntranslatableError(ScriptCode.CONVERTER_FAILED, message) from error
