import sys

import pytest

from tests.support.terminal import Terminal

APP = """
from textual.app import App
from textual.widgets import Static
from greenroom.core.errors import GreenroomError
from greenroom.tui.terminal.editor import edit_text

class Editing(App):
    def compose(self):
        yield Static("ready", markup=False)

    def key_e(self):
        try:
            result = ascii(edit_text(self, "caf\\xe9 old\\r\\n", name="src/it's a.py"))
        except GreenroomError as error:
            result = str(error)
        self.query_one(Static).update(result)

Editing().run()
"""


@pytest.mark.parametrize(
    ("editor", "shown"),
    [
        (r"""sh -c 'printf "\377\376n\0\351\0" > "$1"' -""", r"'n\xe9'"),
        ("""sh -c 'printf "%s" "${1##*/}" >> "$1"' -""", r'''"caf\xe9 old\r\nit's a.py"'''),
        ("false", "false ended with status 1, so nothing was changed."),
        ("no-such-editor", "The editor 'no-such-editor' was not found."),
        ("rm", "Cannot edit with rm"),
    ],
)
def test_the_app_comes_back_with_the_text_or_the_cause(editor, shown):
    with Terminal([sys.executable, "-P", "-c", APP], env={"VISUAL": editor, "EDITOR": "true"}) as terminal:
        terminal.wait_for("ready")
        terminal.press("e")
        terminal.wait_for(shown)
