"""Land a pandas DataFrame."""

from __future__ import annotations

from typing import TYPE_CHECKING

from balance_control.events import Run
from landing_zone.extract import Extract, Piece
from landing_zone.request import LandingRequest
from landing_zone.sources.frames import FrameSource
from lz_core.schema import Schema
from pipelines.landing.contract import contract_of
from pipelines.landing.land import land_extract
from pipelines.landing.landed import Landed
from pipelines.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def land_frame(
    workspace: Workspace,
    frame: pd.DataFrame,
    request: LandingRequest,
    schema: Schema | None = None,
    run: Run | None = None,
) -> Landed:
    """`schema` types some or all columns, if the feed has none. The same rows again add nothing."""
    contract = contract_of(workspace, request.feed)
    request = contract.request(request)
    source = FrameSource(frame, contract.schema(schema))
    extract = Extract("DataFrame", source.schema, [Piece("", source.read)])
    return land_extract(workspace, extract, request, run)
