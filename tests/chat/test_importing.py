from tests.support.chat import Talk, said


async def test_chat_imports_from_words_only_the_path_that_they_hold(scripted, tmp_path):
    (file := tmp_path / "kit.py").write_text("def half(n: int):\n    return n / 2\n")
    talk, message = Talk(scripted), f"Import the tools in {file}."
    assert "could not tell" in (await talk(message, {"do": "import", "value": str(tmp_path)}))[-1].error
    assert scripted.tools.list() == []
    assert "half (v1, draft)" in said(await talk(message, {"do": "import", "value": str(file)}))
