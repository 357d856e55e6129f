"""Leave out what follows a script's final .QUIT or .LOGOFF: often notes, or a pasted log."""

from __future__ import annotations

from converters.bteq.scanner import Item
from converters.job import Comment
from converters.lexing.commands import Command

_ENDS = ("QUIT", "EXIT")
_RESUMES = ("LOGON", "RUN", "LABEL", "ELSE", "ELSEIF", "ENDIF")
_WITHOUT_A_SESSION = (*_ENDS, "OS", "REMARK", "IF", "GOTO", "EXPORT", "LOGOFF")


def without_stray_text(items: list[Item]) -> tuple[list[Item], int | None]:
    """The items that can run, and the line of the first that was left out."""
    start = max((n for n, item in enumerate(items) if _is_one_of(item, _RESUMES)), default=0)
    kept, stray = items[:start], list[int]()
    logged_off = ended = conditional = False
    for item in items[start:]:
        if isinstance(item, Comment):
            kept += [] if stray else [item]
            continue
        if ended or (logged_off and not conditional and not _is_one_of(item, _WITHOUT_A_SESSION)):
            stray += [] if _is_one_of(item, (*_ENDS, "LOGOFF")) else [item.line]
            continue
        kept.append(item)
        if not conditional:
            ended = _is_one_of(item, _ENDS)
            logged_off |= _is_one_of(item, ("LOGOFF",))
        conditional = _is_one_of(item, ("IF",))
    return kept, min(stray, default=None)


def _is_one_of(item: Item, names: tuple[str, ...]) -> bool:
    return isinstance(item, Command) and item.name in names
