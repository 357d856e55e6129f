"""Keep scripts from changing the datasets that lz keeps for itself. They may read them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from converters.codes import ScriptCode
from converters.findings import UntranslatableError
from lz_core.errors import LzError
from lz_core.names import OWN_DATASETS, TableName, is_own_dataset

USED_IDENTITIES = TableName("lz", "used_identities")  # the only one that outputs write
_REMEDY = "if that is a Teradata database, give it another dataset under `names.databases`"
_ANY = "|".join(sorted(OWN_DATASETS))
_NAMED = re.compile(rf"\b({_ANY})`?\s*\.|\bSCHEMA\b[^;(]*?\b({_ANY})\b", re.IGNORECASE)


def refuse_own_dataset(dataset: str) -> None:
    """For a dataset that a statement changes."""
    if is_own_dataset(dataset):
        raise UntranslatableError(ScriptCode.OWN_DATASET, own_dataset_message(dataset))


def own_dataset_message(dataset: str) -> str:
    return f"this would change {dataset}, which is lz's own dataset: {_REMEDY}"


def refuse_own_values(job: str, datasets: Iterable[str], statements: Iterable[str]) -> None:
    """For what variables give a converted job: datasets that it changes, and whole statements."""
    named = [dataset for dataset in datasets if is_own_dataset(dataset)]
    named += [found[1] or found[2] for text in statements if (found := _NAMED.search(text))]
    if named:
        raise LzError(
            f"with these values {job} could change lz's own dataset {named[0]}: {_REMEDY}"
        )
