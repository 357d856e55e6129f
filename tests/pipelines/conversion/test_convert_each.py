from converters.convert import ConvertOptions, ScriptFile, learn_tables
from pipelines.conversion import convert_each as module


def test_several_processes_give_the_files_of_one(monkeypatch):
    texts = ["CT t (a INT, b INT);", *(f"SEL a / {n} FROM t;\nFROB {n};" for n in range(9))]
    sources = [ScriptFile(f"{n}.btq", text) for n, text in enumerate(texts)]
    work = sources, ConvertOptions(), learn_tables(sources, ConvertOptions())
    alone = list(module.convert_each(*work))
    monkeypatch.setattr(module, "_processes", lambda _: 2)
    assert list(module.convert_each(*work)) == alone
    assert "DIV(a, 8)" in alone[-1].outputs["9.sql"]
