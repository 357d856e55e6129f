"""The control totals of a set of rows, exact at any size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal

EXACT = Context(prec=MAX_PREC)


@dataclass(frozen=True, slots=True)
class Totals:
    rows: int = 0
    checksum: int = 0
    sums: Mapping[str, Decimal] = field(default_factory=dict)

    def __add__(self, other: Totals) -> Totals:
        sums = dict(self.sums)
        for name, value in other.sums.items():
            sums[name] = EXACT.add(sums.get(name, 0), value)
        return Totals(self.rows + other.rows, self.checksum + other.checksum, sums)


def plain_digits(number: int | Decimal) -> str:
    return format(Decimal(number), "f")


def exact_number(digits: str) -> int | Decimal:
    return Decimal(digits) if "." in digits else int(digits)
