"""A position in a list of tokens, and the steps that every recursive-descent parser takes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import NoReturn, TypeVar

T = TypeVar("T")


class Cursor(ABC):
    """A position among words: tokens in upper case, with "" for a string, number or quoted name.

    `accept("A", "B")` takes A and then B. `accept_any(("A", "B"))` takes either word, and
    `accept_phrase("A B", "C")` the first of its phrases that comes next.
    """

    def __init__(self, words: list[str]) -> None:
        self._words = words
        self.rewind(0)

    @abstractmethod
    def fail(self, expected: str) -> NoReturn:
        """Raise the language's syntax error at this position."""

    def rewind(self, position: int) -> None:
        self.position = position
        self.word = self._words[position] if position < len(self._words) else ""

    def advance(self, steps: int = 1) -> None:
        self.rewind(self.position + steps)

    @property
    def at_end(self) -> bool:
        return self.position >= len(self._words)

    def peek(self, ahead: int = 1) -> str:
        index = self.position + ahead
        return self._words[index] if index < len(self._words) else ""

    def at(self, *sequence: str) -> bool:
        return self.word == sequence[0] and (
            tuple(self._words[self.position : self.position + len(sequence)]) == sequence
        )

    def accept(self, *sequence: str) -> bool:
        if self.word != sequence[0] or not self.at(*sequence):
            return False
        self.advance(len(sequence))
        return True

    def expect(self, *sequence: str) -> None:
        if not self.accept(*sequence):
            self.fail(self._shown(" ".join(sequence)))

    def accept_any(self, words: Collection[str]) -> str | None:
        word = self.word
        if word not in words:
            return None
        self.advance()
        return word

    def at_phrase(self, *phrases: str) -> str | None:
        word = self.word
        found = (p for p in phrases if p.startswith(word) and self.at(*p.split()))
        return next(found, None) if word else None

    def accept_phrase(self, *phrases: str) -> str | None:
        phrase = self.at_phrase(*phrases)
        if phrase is not None:
            self.advance(phrase.count(" ") + 1)
        return phrase

    def expect_phrase(self, *phrases: str) -> str:
        return self.accept_phrase(*phrases) or self.fail(" or ".join(map(self._shown, phrases)))

    def separated(self, rule: Callable[[], T]) -> list[T]:
        items = [rule()]
        while self.accept(","):
            items.append(rule())
        return items

    def bracketed(self, rule: Callable[[], T]) -> list[T]:
        self.expect("(")
        items = self.separated(rule)
        self.expect(")")
        return items

    def _shown(self, phrase: str) -> str:
        """A phrase as a syntax error shows it."""
        return phrase
