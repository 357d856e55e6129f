"""The settings of a Teradata site that change results. The defaults are Teradata's own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class SiteSettings:
    session_mode: Literal["teradata", "ansi"] = "teradata"
    round_halfway_mag_up: bool = False
    date_form: Literal["integerdate", "ansidate"] = "integerdate"
    default_date_format: str = "YY/MM/DD"
    century_break: int = 0
    max_decimal: Literal[15, 18, 38] = 15
    time_zone: str = "UTC"
    century_break_is_declared: bool = False  # a landing takes no century from the stock value
