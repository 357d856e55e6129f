"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

# A user's value must not move the cursor or start an escape sequence.
_VISIBLE_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(0x20), *range(0x7F, 0xA0))}


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def visible(text: str) -> str:
    return text.translate(_VISIBLE_CONTROLS)


def words(name: str) -> str:
    """A state's name as it is said."""
    return name.replace("_", " ").replace("sign off", "sign-off")


def print_json(report: Mapping[str, object]) -> None:
    print(json.dumps(report))


def unfolded(rows: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
    """Each further line of a row's last cell gets a row of its own."""
    for *cells, last in rows:
        for number, line in enumerate(last.split("\n")):
            yield [*([""] * len(cells) if number else cells), line]


def print_table(
    titles: Sequence[str], rows: Iterable[Sequence[str]], right_aligned: Collection[int] = ()
) -> None:
    """Print aligned columns, never cut to the terminal's width."""
    from rich.cells import cell_len

    lines = [[cell.translate(_VISIBLE_CONTROLS) for cell in row] for row in (titles, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = []
        for index, (cell, width) in enumerate(zip(line, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if index in right_aligned else cell + padding)
        print("  ".join(cells).rstrip())
