"""Digests by which the ledger tells whether the same work would be done again."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, replace

from converters.catalog import Catalog
from converters.convert import ConvertOptions, Source, read_job
from converters.secrets import PASSWORD_NAME, Secrets
from converters.session import Session


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def script_revision(source: Source, options: ConvertOptions) -> str:
    """Of the script, the files that it includes, the variables that they name, and the settings.

    Passwords are left out: a new one must not repeat a job or restart a cutover's count.
    """
    texts, secrets = [source.text, *options.job_variables], Secrets()

    def read_file(name: str) -> str | None:
        text = source.read_file(name)
        texts.append(text or "")
        return text

    session = Session(options.settings, Catalog(), options.names)
    read_job(replace(source, read_file=read_file), options, session, secrets)
    words = set(re.findall(r"\w+", " ".join(texts).lower()))
    variables = {
        name: secrets.hide(value)
        for name, value in options.variables.items()
        if name.lower() in words and not PASSWORD_NAME.fullmatch(name)
    }
    settings = asdict(options.settings), asdict(options.names), options.character_set
    return digest(list(map(secrets.hide, texts)), variables, settings)
