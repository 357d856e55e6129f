"""Follow docs/tutorial.md: run each `sh` block, and add each `yaml` block to the project file."""

import re
import shlex
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_tutorial_leads_from_assessment_to_cutover(lz, files_kept_open, monkeypatch):
    tutorial, printed = (ROOT / "docs/tutorial.md").read_text(), {}
    for language, block in re.findall(r"```(sh|yaml)\n(.*?)```", tutorial, re.DOTALL):
        if language == "yaml":
            Path("lz.yaml").write_text(Path("lz.yaml").read_text() + block)
            continue
        for line in block.splitlines():
            match shlex.split(line, comments=True):
                case ["cp", "-r", source, copy]:
                    shutil.copytree(ROOT / source, copy, ignore=shutil.ignore_patterns(".lz"))
                case ["cd", folder]:
                    monkeypatch.chdir(folder)
                case words:
                    result = lz(*words[1:])
                    code = int(line.partition("# exits ")[2] or 0)
                    assert (words[0], result.code) == ("lz", code), (line, result)
                    printed[words[1]] = result.stdout
    assert all(word in printed["validate"] for word in ("loyalty_credit", "rounding", "marts.btq"))
    assert Path("cutover.html").exists()
    states = lz("runbook", "status", "--runbook", "cutover", "--json").json["steps"]
    waiting = [step["name"] for step in states if step["state"] not in ("done", "skipped")]
    assert waiting == ["switch_consumers", "stop_teradata_jobs"]
