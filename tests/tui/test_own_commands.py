"""Users' own slash commands in the workbench."""

from greenroom.core import ScriptedModel
from greenroom.core.service.options import SessionOptions
from greenroom.tui.sources.live import LiveSource
from tests.support.workbench import workbench


async def test_they_complete_run_and_are_found_without_a_restart(tmp_path):
    folder = tmp_path / ".claude/commands"
    folder.mkdir(parents=True)
    (folder / "fix-issue.md").write_text(
        "---\ndescription: Mend [/b]\nargument-hint: [n]\n---\nFix issue $1."
    )
    (folder / "undo.md").write_text("Not the real one.")
    (folder / "blank.md").write_text("")
    model = ScriptedModel(["First done.", "Second done."])
    async with workbench(
        LiveSource(SessionOptions(tmp_path, task="/fix-issue 7"), model=model), (80, 24)
    ) as screen:
        await screen.sees("First done.", "blank.md")
        (folder / "fix-typos.md").write_text("Fix the typos.")
        await screen.type("/")
        await screen.until(lambda: "fix-typos" in screen.main_screen.own_commands)
        await screen.type("fix-")
        await screen.sees("/fix-issue [n]  Mend [/b]", "/fix-typos")
        await screen.press("down", "tab")
        await screen.type("in docs\n")
        await screen.sees("Second done.")
        assert screen.text.count("blank.md") == 1
        await screen.type("/fix-isue 8\n")
        await screen.sees("Did you mean 'fix-issue'")
        assert screen.app.prompt.text == "/fix-isue 8"
        await screen.press("ctrl+c")
        await screen.type("/undo")
        assert "Not the real one" not in screen.text
    assert [request.messages[-1].content.split("</context>\n\n")[-1] for request in model.requests] == [
        "Fix issue 7.",
        "Fix the typos.\n\nin docs",
    ]
