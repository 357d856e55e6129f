"""The documents' links lead somewhere, and the commands and options that they show exist."""

import re
from functools import cache
from pathlib import Path

import pytest
from typer.main import get_command

from lz.cli.app import app
from lz.cli.menu import ENTRIES

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page
    for pattern in ("*.md", "docs/**/*.md", "terraform/*.md", "lz/examples/*/*.md")
    for page in ROOT.glob(pattern)
)
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
SPAN = re.compile(r"`([^`]+)`")
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r'(?:\]\(|src=")([^)"\s]+)', SPAN.sub("code", prose(page)))
    for link in found:
        path, _, anchor = link.partition("#")
        if "://" not in link:
            yield (page.parent / path).resolve() if path else page, anchor


def shown_commands(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    lines = re.findall(r"^(?: *\$ | *)(lz [a-z-].*)", text, re.MULTILINE)
    lines = [line for line in lines if not re.search(f"^{re.escape(line)}", prose(page), re.M)]
    spans = [span for span in SPAN.findall(prose(page)) if span.startswith("lz ")]
    return [re.sub(r'"[^"]*"| #.*| \| .*', "", each) for each in (*lines, *spans)]


@cache
def command(*names):
    return command(*names[:-1]).get_command(None, names[-1]) if names else get_command(app)


def options(found):
    own = {name for each in found.params for name in (*each.opts, *each.secondary_opts)}
    return own.union(["--help"], *map(options, getattr(found, "commands", {}).values()))


@every_page
def test_links_and_anchors_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@every_page
def test_commands_and_their_options_exist(page):
    for line in shown_commands(page):
        names = []
        for word in line.split()[1:]:
            if not (hasattr(command(*names), "commands") and re.fullmatch("[a-z][a-z-]*", word)):
                break
            names.append(word)
            assert command(*names), line
        assert set(OPTION.findall(line)) <= options(command(*names)), line


@every_page
def test_options_that_stand_alone_exist(page):
    known = options(command()).union(*(options(command(name)) for name in ENTRIES))
    alone = {match[0] for span in SPAN.findall(prose(page)) if (match := OPTION.match(span))}
    benchmarked = OPTION.findall(" ".join(re.findall("python -m .*", page.read_text("utf-8"))))
    removed = OPTION.findall(" ".join(re.findall(r"\S+ is gone", prose(page))))
    assert alone - known - {*benchmarked, *removed} == set()


def test_the_index_leads_to_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {index} <= {path for path, _ in links(index)}


def test_every_command_is_shown():
    shown = {line.split()[1] for page in PAGES for line in shown_commands(page)}
    assert set(ENTRIES) <= shown


@every_page
def test_python_examples_import_nothing_of_ours_but_lz(page):
    ours = {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"lz"}
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    assert not ours.intersection(re.findall(r"^(?:from|import) (\w+)", code, re.MULTILINE))
