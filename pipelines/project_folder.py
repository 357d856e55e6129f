"""Where a project and its workspace are."""

import shutil
from pathlib import Path

from lz_core.errors import LzError

PROJECT_FILE_NAME = "lz.yaml"
_SCHEMA_NAME = "lz.schema.json"  # for editors; the template's first line names it
_TEMPLATE = Path(__file__).parent / "project" / "template.yaml"


def find_project_file(folder: Path) -> Path | None:
    """The project file in `folder`, or in the nearest folder above it."""
    candidates = (parent / PROJECT_FILE_NAME for parent in (folder, *folder.parents))
    return next((path for path in candidates if path.is_file()), None)


def workspace_folder(project_folder: Path) -> Path:
    return project_folder / ".lz"


def start_project(folder: Path) -> Path:
    path = folder / PROJECT_FILE_NAME
    if path.exists():
        raise LzError(f"{path} is there already, and is left as it is")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_TEMPLATE.read_bytes())
    shutil.copyfile(_TEMPLATE.with_name(_SCHEMA_NAME), folder / _SCHEMA_NAME)
    return path
