"""Keep scripts from changing the datasets that lz keeps for itself. They may read them."""

from __future__ import annotations

from converters.codes import ScriptCode
from converters.findings import UntranslatableError
from lz_core.names import TableName, is_own_dataset

USED_IDENTITIES = TableName("lz", "used_identities")  # the only one that outputs write
_REMEDY = "if that is a Teradata database, give it another dataset under `names.databases`"


def refuse_own_dataset(dataset: str) -> None:
    """For a dataset that a statement changes."""
    if is_own_dataset(dataset):
        raise UntranslatableError(ScriptCode.OWN_DATASET, own_dataset_message(dataset))


def own_dataset_message(dataset: str) -> str:
    return f"this would change {dataset}, which is lz's own dataset: {_REMEDY}"
