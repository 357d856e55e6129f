"""A script's jumps as blocks. GoogleSQL has no GOTO, but LEAVE ends a labelled block.

Where such blocks would nest too deeply, or the driver runs steps between them, the script is a
flat list of sections instead, each skipped while the variable lz_goto names a later label.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from converters.emit.actions import Action, ConditionalAction, Driven, Jump, JumpTarget, Sql
from converters.emit.writer import END, Writer, block_name
from converters.googlesql.protocol import Variable
from converters.googlesql.tree import Assign, Node, Prose, When, labelled, labels_left
from converters.session import Session
from lz_core.names import string_literal

# BigQuery nests blocks to 50. Branches take up to 20 of those, and a request up to 6.
DEEPEST_LABELS = 20


@dataclass(slots=True)
class ScriptLayout:
    parts: list[list[Node]] = field(default_factory=lambda: [[]])
    driven: list[Driven] = field(default_factory=list)  # one between each two parts
    may_end_in_transaction: bool = False


def lay_out(actions: Sequence[Action], session: Session) -> ScriptLayout:
    writer = Writer(actions, session)
    is_driven = any(isinstance(action, Driven) for action in actions)
    if is_driven or _label_depth(actions) > DEEPEST_LABELS:
        layout = _flat(actions, writer)
    else:
        layout = ScriptLayout([_nested(actions, writer)])
    writer.arrive(END)
    layout.may_end_in_transaction = writer.state.may_be_in_transaction
    return layout


def _sections(
    actions: Iterable[Action],
) -> Iterator[tuple[list[Action], JumpTarget | Driven | None]]:
    """Each stretch of actions, with what ends it."""
    section: list[Action] = []
    for action in actions:
        if isinstance(action, JumpTarget | Driven):
            yield section, action
            section = []
        else:
            section.append(action)
    yield section, None


def _nested(actions: Sequence[Action], writer: Writer) -> list[Node]:
    nodes: list[Node] = []
    first_jump: dict[str, int] = {}  # the index of the first node that leaves each block
    for section, ending in _sections(actions):
        for node in writer.write(section):
            first_jump = dict.fromkeys(labels_left([node]), len(nodes)) | first_jump
            nodes.append(node)
        if isinstance(ending, JumpTarget):
            block = block_name(ending.label)
            start = first_jump.pop(block, len(nodes))
            nodes[start:] = labelled(block, nodes[start:])
            first_jump = {name: min(index, start) for name, index in first_jump.items()}
            writer.arrive(block)
            nodes += [Prose(), *_label_comment(ending)]
    return labelled(END, nodes)


def _flat(actions: Sequence[Action], writer: Writer) -> ScriptLayout:
    layout = ScriptLayout()
    previous: JumpTarget | Driven | None = None
    for number, (section, ending) in enumerate(_sections(actions), 1):
        may_be_skipped, writer.part = bool(writer.awaited), f"section_{number}"
        nodes = writer.after_driven(previous) if isinstance(previous, Driven) else []
        nodes += writer.write(section)
        nodes += writer.before_driven(ending) if isinstance(ending, Driven) else []
        nodes = labelled(writer.part, nodes)
        if may_be_skipped:
            nodes = [When(f"{Variable.GOTO} IS NULL", tuple(nodes))]
        layout.parts[-1] += [*nodes, Prose()]
        if isinstance(ending, JumpTarget):
            block = block_name(ending.label)
            writer.arrive(block)
            arrival = Assign(Variable.GOTO, f"NULLIF({Variable.GOTO}, {string_literal(block)})")
            layout.parts[-1] += [*_label_comment(ending), arrival]
        elif ending is not None:
            layout.driven.append(ending)
            layout.parts.append([])
        previous = ending
    return layout


def _label_comment(target: JumpTarget) -> list[Node]:
    return [] if target.label.startswith("lz_") else [Prose(f"-- .LABEL {target.label}")]


def _label_depth(actions: Sequence[Action]) -> int:
    """How deeply the labels' blocks would nest."""
    first_jump: dict[str, int] = {}
    blocks: list[tuple[int, int]] = []  # the outermost so far: the section it ends, and its depth
    for number, (section, ending) in enumerate(_sections(actions)):
        for label in _jumps(section):
            first_jump.setdefault(label, number)
        if isinstance(ending, JumpTarget):
            inner = 0
            while blocks and blocks[-1][0] >= first_jump.get(ending.label, number):
                inner = max(inner, blocks.pop()[1])
            blocks.append((number, inner + 1))
    return max((depth for _, depth in blocks), default=0)


def _jumps(actions: Iterable[Action]) -> Iterator[str]:
    for action in actions:
        match action:
            case Jump():
                yield action.label
            case ConditionalAction():
                yield from _jumps((*action.then, *action.otherwise))
            case Sql(check=ConditionalAction() as check):
                yield from _jumps(check.then)
