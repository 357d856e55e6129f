from converters.convert import ConvertOptions, ScriptFile, learn_tables
from converters.lineage.graph import Lineage
from converters.lineage.scripts import add_scripts, read_script

DDL = """
CREATE TABLE d.s (k INTEGER, a INTEGER, b INTEGER);
CREATE TABLE d.r (k INTEGER, c INTEGER);
CREATE TABLE d.t (x INTEGER, y INTEGER);
"""


def graph(**scripts):
    sources = [ScriptFile(name, text) for name, text in {"ddl": DDL, **scripts}.items()]
    lineage, catalog = Lineage(), learn_tables(sources, ConvertOptions())
    add_scripts(lineage, [read_script(s, ConvertOptions(), catalog) for s in sources], catalog)
    return lineage


def shown(hops, depth=None):
    return {
        f"{hop.item}{'?' * (not hop.certain)} {hop.role}"
        for hop in hops
        if depth in (None, hop.depth)
    }


def inputs(lineage, name):
    return shown(lineage.upstream(lineage.find(name)), depth=1)


def ends(lineage, name):
    """The columns that the values first come from."""
    hops = lineage.upstream(lineage.find(name), values_only=True)
    return {str(item) for item in {h.item for h in hops} - {h.parent for h in hops}}
