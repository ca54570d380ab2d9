from greenroom.core.folders import project_folder
from greenroom.tui.prompt.history import KEPT, PromptHistory


def test_stepping_back_and_forth_returns_to_the_draft(tmp_path):
    history = PromptHistory(tmp_path)
    history.messages = ["one", "two"]
    shown, seen = "draft", []
    for step in (-1, -1, -1, 1, 1, 1):
        seen.append(history.step(step, shown))
        shown = seen[-1] or shown
    assert seen == ["two", "one", None, "two", "draft", None]


async def test_it_is_private_bounded_and_survives_a_torn_line(tmp_path):
    history = PromptHistory(tmp_path)
    for number in range(2 * KEPT + 1):
        history.add(f"line\n{number}")
    await history.saved()
    file = project_folder(tmp_path) / "history.jsonl"
    with file.open("ab") as torn:
        torn.write(b'"cut \xe2\x82')
    later = PromptHistory(tmp_path)
    await later.load()
    assert later.messages == history.messages[1 - KEPT :]
    assert len(file.read_bytes().splitlines()) == KEPT
    assert file.stat().st_mode & 0o077 == 0
