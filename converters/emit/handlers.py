"""Put requests under exception handlers, one for all those that fail in the same way."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from converters.emit.transactions import ROLL_BACK
from converters.googlesql.tree import Block, Leave, Node, Prose, walk


@dataclass(frozen=True, slots=True)
class Guarded:
    """A request, and what to do when it fails."""

    heading: tuple[Node, ...]
    body: tuple[Node, ...]
    handler: tuple[Node, ...]
    rolls_back: bool

    @property
    def leaves(self) -> bool:
        """No later request runs after its failure, so they can share its handler."""
        return isinstance([n for n in self.handler if not isinstance(n, Prose)][-1], Leave)


Piece = Node | Guarded


def under_handlers(pieces: Iterable[Piece]) -> list[Node]:
    nodes: list[Node] = []
    group: list[Piece] = []  # starts with a request whose handler leaves
    for piece in pieces:
        if group and not _can_join(group[0], piece):
            nodes += _closed(group)
            group = []
        if group or (isinstance(piece, Guarded) and piece.leaves):
            group.append(piece)
        elif isinstance(piece, Guarded):
            nodes += [*piece.heading, Block(piece.body, _handler([piece])), Prose()]
        else:
            nodes.append(piece)
    return nodes + _closed(group)


def _can_join(first: Piece, piece: Piece) -> bool:
    if isinstance(piece, Guarded):
        return isinstance(first, Guarded) and piece.handler == first.handler
    # What has a handler of its own stays outside, to keep the nesting shallow.
    return not any(isinstance(node, Block) for node in walk([piece]))


def _closed(group: list[Piece]) -> list[Node]:
    """The group's block, then the comments that belong to what follows it."""
    if not group:
        return []
    body: list[Node] = []
    for piece in group:
        body += [*piece.heading, *piece.body, Prose()] if isinstance(piece, Guarded) else [piece]
    end = max(n for n, node in enumerate(body) if not isinstance(node, Prose)) + 1
    requests = [piece for piece in group if isinstance(piece, Guarded)]
    return [Block(tuple(body[:end]), _handler(requests)), Prose(), *body[end:]]


def _handler(requests: list[Guarded]) -> tuple[Node, ...]:
    undo = ROLL_BACK if any(request.rolls_back for request in requests) else ()
    return (*undo, *requests[0].handler)
