import pkgutil
import subprocess
import sys
from importlib import import_module

from typer.main import get_group

from lz.cli import commands
from lz.cli.menu import ENTRIES


def test_every_command_is_on_the_menu():
    modules = [each.name for each in pkgutil.iter_modules(commands.__path__, "lz.cli.commands.")]
    defined = {
        name: module for module in modules for name in get_group(import_module(module).app).commands
    }
    assert defined == {name: entry.module for name, entry in ENTRIES.items()}


def test_help_gives_each_summary_whole_on_one_line(lz):
    lines = [line.split(None, 1) for line in lz("--help").stdout.splitlines()]
    assert [entry.name for entry in ENTRIES.values() if list(entry[:2]) not in lines] == []


def test_a_misspelt_command_gets_a_suggestion(lz):
    outcome = lz("migrat", "--json")
    assert (outcome.code, "Did you mean 'migrate'" in outcome.json["error"]) == (2, True)


def test_help_imports_no_command_and_no_library_but_typer():
    code = """
import sys, typer.core, typer.main
before = set(sys.modules)
from lz.cli.app import main
try:
    main()
finally:
    print(*set(sys.modules) - before, file=sys.stderr)
"""
    ran = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    loaded = ran.stderr.split()
    packages = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names
    assert (ran.returncode, packages - {"typer"}) == (0, {"lz", "lz_core"})
    assert "lz.cli.commands" not in loaded
