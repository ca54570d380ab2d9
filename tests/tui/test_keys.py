from pathlib import Path

import pytest

from greenroom.core.settings import load_settings
from greenroom.tui.appearance import appearance_of
from greenroom.tui.keys import GROUPS, Keymap
from greenroom.tui.prompt.slash_commands import COMMANDS
from tests.support import story
from tests.support.workbench import Listed, workbench


def test_each_id_is_in_one_group():
    names = [name for keys in GROUPS.values() for name in keys]
    assert len(names) == len(set(names))


def test_two_keys_can_be_swapped():
    keymap = Keymap({"send": "Ctrl+J", "newline": "enter"})
    assert (keymap.problems, keymap.action("Prompt", "enter"), keymap.label("send")) == (
        {},
        "newline",
        "Ctrl+J",
    )


@pytest.mark.parametrize(
    ("name", "key", "problem"),
    [
        ("pallete", "f9", "Did you mean 'palette'"),
        ("palette", "control-p", "is not a key"),
        ("palette", "p", "needed for typing"),
        ("zoom", "ctrl+q", "already belongs to 'quit'"),
        ("approve", "enter", "never with Enter"),
    ],
)
def test_a_bad_change_is_named_and_left_out(name, key, problem):
    keymap = Keymap({name: key})
    assert [*keymap.problems] == [name] and problem in keymap.problems[name]
    assert keymap.label(name) == Keymap().label(name)


async def test_settings_remap_keys_and_the_screen_names_the_new_ones(greenroom_home):
    (greenroom_home / "settings.toml").write_text('theme = "nonesuch"\n[keys]\nkeys = "f9"\nzoom = "+"\n')
    async with workbench(Listed(story.DONE)) as screen:
        await screen.sees("F9 keys", "'nonesuch'")
        await screen.press("f4", "+")
        assert "Conversation" not in screen.text
        await screen.press("f9")
        assert "+      Zoom" in screen.text


def test_a_bad_key_or_theme_names_its_file(greenroom_home, tmp_path):
    file = greenroom_home / "settings.toml"
    file.write_text('theme = "nonesuch"\n[keys]\nzoom = "ctrl+q"\n')
    keys, theme = appearance_of(load_settings(tmp_path)).problems
    assert keys == f"{file}: keys is wrong. For zoom, that key already belongs to 'quit'."
    assert theme.startswith(f"{file}: theme is wrong. There is no theme 'nonesuch'.")


def test_the_settings_take_every_action_with_its_own_keys(greenroom_home, tmp_path):
    keys = {name: key.keys for group in GROUPS.values() for name, key in group.items()}
    lines = [f'{name} = "{key}"' for name, key in keys.items()]
    (greenroom_home / "settings.toml").write_text("\n".join(["[keys]", *lines]))
    assert load_settings(tmp_path).keys == keys


def test_the_manual_names_every_key_and_command():
    manual = (Path(__file__).parents[2] / "docs" / "workbench.md").read_text()
    names = [f"`{name}` |" for keys in GROUPS.values() for name in keys] + [f"`/{name}" for name in COMMANDS]
    assert [name for name in names if name not in manual] == []
