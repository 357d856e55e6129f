from converters.convert import ConvertedFile
from converters.job import ScriptKind
from lz_core.progress import silent
from pipelines.conversion.check_outputs import with_analyzer_findings


def test_a_refusal_blocks_the_file_at_its_source_line():
    sql = "SELECT 1;\n-- a.btq, line 7\nSELECT\n  nothing;"
    (file,) = with_analyzer_findings(
        [ConvertedFile("a.btq", ScriptKind.BTEQ, (), {"a.sql": sql})], "", (), silent
    )
    (finding,) = file.findings
    assert (file.status, finding.line) == ("blocked", 7)
    assert finding.message.startswith("a.sql:4: ")
