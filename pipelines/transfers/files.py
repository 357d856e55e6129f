"""Find the files that scripts name in the data folder, whatever folder or drive they give."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath

from converters.transfer_steps import FileSource
from pipelines.transfers.context import TransferFailedError


def input_files(source: FileSource, data_dir: Path, script_paths: bool = False) -> list[Path]:
    files = _find(source.path, data_dir, script_paths)
    if not source.is_file_list:
        return files
    lists = (file.read_text("utf-8-sig", "surrogateescape") for file in files)
    names = (line.strip() for text in lists for line in text.splitlines())
    return [file for name in names if name for file in _find(name, data_dir, script_paths)]


def output_file(path: str, data_dir: Path, script_paths: bool = False) -> Path:
    data_dir = _own_folder(path, data_dir) if script_paths else data_dir
    name = PureWindowsPath(path).name
    if name in ("", ".."):
        raise TransferFailedError(f"{path!r} does not name a file to export to")
    file = data_dir / name
    if file.resolve().parent != data_dir.resolve():
        raise TransferFailedError(f"{file} is a link that leaves the data folder")
    return file


def _own_folder(path: str, data_dir: Path) -> Path:
    folder = (data_dir / path).parent
    if not folder.is_dir():
        raise TransferFailedError(f"the folder of {path} is not there")
    return folder


def _find(path: str, data_dir: Path, script_paths: bool) -> list[Path]:
    if script_paths:
        data_dir, path = _own_folder(path, data_dir), Path(path).name
    typed = PureWindowsPath(path)  # which reads both kinds of slash
    has_wildcard = any(mark in typed.name for mark in "*?")
    for folder in _folders(typed, data_dir):
        files = sorted(file for file in folder.iterdir() if file.is_file())
        # Scripts written on Windows need not match a name's letter case.
        for fold in (str, str.lower):
            pattern = fold(typed.name).replace("[", "[[]")
            found = [file for file in files if _matches(fold(file.name), pattern)]
            if len(found) > 1 and not has_wildcard:
                names = " and ".join(file.name for file in found)
                raise TransferFailedError(f"{path} could be any of {names} in {folder}")
            if found:
                return found
    advice = "" if script_paths else ": name its folder in --data-dir"
    raise TransferFailedError(f"no file {typed.name} in {data_dir}{advice}")


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) and name.startswith(".") == pattern.startswith(".")


def _folders(typed: PureWindowsPath, data_dir: Path) -> list[Path]:
    """The data folder, after those of its subfolders that the path ends in, deepest first."""
    names = [name for name in typed.parent.parts if name not in (typed.anchor, "..")]
    folders = (data_dir.joinpath(*names[start:]) for start in range(len(names) + 1))
    return [folder for folder in folders if folder.is_dir()]
