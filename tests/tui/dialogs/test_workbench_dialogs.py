"""The dialogs that need no engine. Those that do are in tests/tui/test_live.py."""

import pytest

from greenroom.core.settings import load_settings
from greenroom.tui.textual_private import screen_rows
from tests.support import story
from tests.support.workbench import Listed, workbench


@pytest.mark.parametrize(
    ("name", "keys", "size"),
    [
        ("keys", ["f1"], (120, 40)),
        ("keys-80", ["f1"], (80, 24)),
        ("calls", ["f4", "a"], (80, 24)),
        ("call", ["f4", "left", "enter"], (80, 24)),
        ("variables", ["f4", "v"], (80, 24)),
        ("preview", ["f2", "down", "down", "enter"], (80, 24)),
        ("session-diff", ["f2", "d"], (80, 24)),
    ],
)
async def test_a_dialog_opens_and_esc_closes_it(name, keys, size):
    async with workbench(Listed(story.DONE, story.FILES), size) as screen:
        await screen.press(*keys)
        await screen.until(lambda: screen.app.screen is not screen.main_screen)
        screen.snapshot(f"dialog-{name}", screen.dialog)
        await screen.press("escape")
        assert screen.app.screen is screen.main_screen


async def test_a_theme_is_tried_on_and_kept_only_when_chosen(tmp_path):
    async with workbench(Listed(story.DONE), (80, 24)) as screen:
        for last_key, theme in (("escape", "greenroom"), ("enter", "light")):
            await screen.press("ctrl+p")
            await screen.type("theme\n")
            await screen.sees("midnight")
            screen.snapshot("dialog-theme", screen.dialog)
            await screen.type("light")
            assert screen.app.theme == "light"
            await screen.press(last_key)
            await screen.until(lambda theme=theme: screen.app.theme == theme)
        await screen.until(lambda: load_settings(tmp_path).theme == "light")
        assert screen.style_of("pytest").bgcolor.triplet.red > 200


async def test_copy_claims_nothing_that_it_cannot_know_and_saving_asks_for_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "a test")
    (tmp_path / "taken.py").write_text("mine")
    source = Listed(story.DONE)
    source.root = tmp_path
    async with workbench(source, (80, 24)) as screen:
        await screen.press("f4", "c")
        await screen.sees("may ignore it")
        assert screen.app.clipboard == story.EDIT and "copied" not in screen.text.lower()
        await screen.press("s")
        screen.snapshot("dialog-copy", screen.dialog)
        await screen.type("taken.py\n")
        await screen.sees("Cannot save")
        await screen.type("script.py\n")
        await screen.sees("Saved to")
    assert ((tmp_path / "taken.py").read_text(), (tmp_path / "script.py").read_text()) == ("mine", story.EDIT)


async def test_copy_says_copied_when_the_systems_clipboard_took_it(tmp_path, monkeypatch):
    (tmp_path / "pbcopy").write_text(f"#!/bin/sh\n/bin/cat > {tmp_path}/clipboard\n")
    (tmp_path / "pbcopy").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    async with workbench(Listed(story.DONE)) as screen:
        await screen.press("f4", "c")
        await screen.sees("Copied 7 lines.")
    assert (tmp_path / "clipboard").read_text() == story.EDIT


@pytest.mark.parametrize("keys", [["ctrl+p"], ["f2", "d"]])
async def test_the_workbench_stays_in_place_behind_a_dialog(keys):
    async with workbench(Listed(story.DONE, story.FILES)) as screen:
        foot = screen.text.split("\n")[-1]
        await screen.press(*keys)
        await screen.until(lambda: screen.app.screen is not screen.main_screen)
        assert "".join(part.text for part in screen_rows(screen.app)[-1]).rstrip() == foot
