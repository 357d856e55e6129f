"""The options that say how a feed's data is looked after."""

from __future__ import annotations

from typing import Annotated

import typer

from landing_zone.policies import DriftPolicy, FeedPolicy, Rule, sensitive_column

DriftOption = Annotated[
    Rule | None, typer.Option(help="What to do if the columns differ from the last snapshot's.")
]
AllowEmptyOption = Annotated[
    bool, typer.Option("--allow-empty", help="Take a full snapshot that has no rows.")
]
SensitiveOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN[:METHOD]",
        help="tokenise, exact, caseless, encrypt or encrypt_exact; needs LZ_KEYSET.",
    ),
]


def policy_from(sensitive: list[str] | None, drift: Rule | None = None) -> FeedPolicy:
    policy = DriftPolicy.always(drift) if drift else DriftPolicy()
    return FeedPolicy(policy, tuple(map(sensitive_column, sensitive or ())))
