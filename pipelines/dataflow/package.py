"""What Dataflow's workers get: lz as a wheel, and the Flex Template's image and spec.

The wheel is made from what is installed here, with no checkout, build tool or network, so the
workers run the very code that submits.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from typing import Any

from lz_core.errors import LzError, require_extra

_PACKAGES = (
    "balance_control",
    "converters",
    "landing_zone",
    "lz",
    "lz_core",
    "lz_warehouse",
    "pipelines",
)
_NOT_FOR_WORKERS = ("lz/cli/", "lz/examples/")
_EXTRAS = (None, "formats")  # Beam's image has Google's clients
_REQUIREMENT = re.compile(r"([\w.-]+)(\[.*?\])?[^;]*(?:;.*extra == .(\w+).)?")
_WHEEL = b"Wheel-Version: 1.0\nGenerator: lz\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_IMAGE = Path(__file__).with_name("image")


@cache
def code_digest() -> str:
    """The same in a checkout and in an image that was built from it."""
    return hashlib.sha256(_record(_code()).encode()).hexdigest()[:16]


def write_wheel(folder: Path, with_requirements: bool = True) -> Path:
    version = metadata.version("lz")
    fields = ["Metadata-Version: 2.1", "Name: lz", f"Version: {version}"]
    if with_requirements:
        fields += [f"Requires-Dist: {each}" for each in _pinned_requirements()]
    info = f"lz-{version}.dist-info"
    content = {
        **_code(),
        f"{info}/METADATA": "\n".join([*fields, ""]).encode(),
        f"{info}/WHEEL": _WHEEL,
    }
    content[f"{info}/RECORD"] = f"{_record(content)}{info}/RECORD,,\n".encode()
    path = folder / f"lz-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in content.items():
            wheel.writestr(zipfile.ZipInfo(name), data)
    return path


@cache
def _code() -> dict[str, bytes]:
    roots = (Path(str(files(package))) for package in _PACKAGES)
    found = {path.relative_to(root.parent): path for root in roots for path in root.rglob("*")}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in found.items()
        if path.is_file() and not name.as_posix().startswith(_NOT_FOR_WORKERS)
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _pinned_requirements() -> Iterator[str]:
    """The versions here, so that a worker reads a value as this machine would."""
    for text in metadata.requires("lz") or ():
        found = _REQUIREMENT.match(text)
        if found and found[3] in _EXTRAS:
            try:
                yield f"{found[1]}{found[2] or ''}=={metadata.version(found[1])}"
            except metadata.PackageNotFoundError:
                continue  # a format that cannot be read here is not sent there


def _record(content: Mapping[str, bytes]) -> str:
    def digest(data: bytes) -> str:
        return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()

    return "".join(
        f"{name},sha256={digest(data)},{len(data)}\n" for name, data in sorted(content.items())
    )


def write_build_context(folder: Path) -> list[Path]:
    require_extra("apache_beam", "beam")
    if folder.is_dir() and any(folder.iterdir()):
        raise LzError(f"{folder} is not empty: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    recipe = (_IMAGE / "Dockerfile").read_text("utf-8")
    filled = recipe.format(
        python=python,
        python_tag=python.replace(".", ""),
        beam=metadata.version("apache-beam"),
        wheel=write_wheel(folder).name,
    )
    (folder / "Dockerfile").write_text(filled, "utf-8")
    for name in ("main.py", "metadata.json"):
        shutil.copyfile(_IMAGE / name, folder / name)
    return sorted(folder.iterdir())


def container_spec(image: str) -> dict[str, Any]:
    """What `gcloud dataflow flex-template build` would write."""
    described = json.loads((_IMAGE / "metadata.json").read_text("utf-8"))
    return {"image": image, "metadata": described, "sdkInfo": {"language": "PYTHON"}}
