"""Errors whose message is meant for the user: it names the cause and what to do next."""

import errno
import re
from concurrent.futures import BrokenExecutor
from importlib.util import find_spec

# DuckDB and the loader give no error number. Only a message's start is theirs: data may follow.
_FULL_DISK = re.compile(
    r"(IO Error|FATAL Error|TransactionContext Error: Failed to commit)"
    r".*(No space left on device|Disk quota exceeded)|Out of Memory Error: failed to offload",
    re.DOTALL,
)
_NO_MEMORY = re.compile(
    r"Out of Memory Error|(Invalid Error: )?std::bad_alloc|can't start new thread"
    r"|(IO Error: Detached|FATAL Error|TransactionContext Error: Failed to commit)"
    r"[\s\S]*([Aa]llocat|failed to pin)"
    r"|(Invalid Error: |Unknown error: Failed to launch worker thread: )?"
    r"Resource temporarily unavailable|\S+: failed to map segment from shared object"
)
_QUOTED_PATH = re.compile(r"""["'](/[^"'\n]*)["']""")


class LzError(Exception):
    """An error that stops a command, with a message for the user."""


class DataError(LzError):
    """An error for which the user's data or scripts are at fault."""


class ShortageError(LzError):
    """An error from a full disk, or from a lack of memory."""


def cause_of(error: BaseException) -> str:
    """The message for the user. Only what is no fault of the input or the machine is internal."""
    if shortage := shortage_behind(error):
        return shortage
    match error:
        case OSError(strerror=str(reason), filename=name):
            return f"{name}: {reason}" if name else reason
        case LzError() | OSError():
            return str(error)
        case RecursionError():
            return "something in the input is nested too deeply to be read"
        case SystemError() if re.search("without (exception set|setting an exception)", str(error)):
            return "a library failed and gave no reason, most likely for lack of memory"
        case BrokenExecutor():
            return "a worker process was killed, most likely for lack of memory"
    return f"internal error, {type(error).__name__}: {error} (LZ_DEBUG=1 shows where)"


def shortage_behind(error: BaseException | None) -> str | None:
    """The full disk or lack of memory that led to the error, whatever it was since taken for."""
    while error:
        if isinstance(error, ShortageError):
            return str(error)
        if found := _shortage(error):
            return found
        error = error.__cause__ or error.__context__
    return None


def _shortage(error: BaseException) -> str | None:
    if isinstance(error, LzError):
        return None
    text, number = str(error).partition("\n")[0], getattr(error, "errno", None)
    if number in (errno.ENOSPC, errno.EDQUOT) or _FULL_DISK.match(str(error)):
        named = _QUOTED_PATH.search(str(error))
        place = f" at {named[1]}" if named else " under the workspace, an output or TMPDIR"
        return f"the disk is full{place}: free some space, and run the command again"
    if isinstance(error, MemoryError) or number == errno.ENOMEM or _NO_MEMORY.match(str(error)):
        detail = f" ({text})" if text else ""
        return f"there is not enough memory{detail}: give lz more, and run the command again"
    return None


def require_version(what: object, found: int | str | None, newest: int) -> None:
    """Stop unless this lz reads the stored format. A label holds its version as text."""
    if not str(found).isdecimal() or int(str(found)) > newest:
        raise LzError(
            f"{what} has format version {found}, and this lz reads up to version {newest}: "
            "upgrade lz"
        )


def require_extra(module: str, extra: str) -> None:
    """Stop with the install command unless the top-level `module` is installed."""
    if find_spec(module) is None:
        raise LzError(
            f'this needs the `{extra}` extra: run `pip install ".[{extra}]"` in a clone of lz'
        )
