"""A closed dialog leaves nothing behind, so a long session does not grow with its approvals."""

import gc
import weakref

import pytest
from textual.strip import Strip

from greenroom.core.events import Rewound
from greenroom.tui.dialogs.approval import ApprovalDialog
from greenroom.tui.dialogs.confirm import Confirm
from greenroom.tui.dialogs.keys_screen import keys_screen
from greenroom.tui.dialogs.picker import Picker, TextQuestion, among
from greenroom.tui.dialogs.undo import UndoDialog
from greenroom.tui.keys import Keymap
from greenroom.tui.theming import load_theme
from greenroom.tui.widgets.choices import Choice
from greenroom.tui.widgets.text_box import TextBox
from tests.support.approvals import FILES, Host, opened, request, settle, staged_cart

DIALOGS = {
    "approval": lambda: ApprovalDialog(request(), staged_text=staged_cart),
    "confirm": lambda: Confirm("Apply?", "Three files.", files=FILES),
    "undo": lambda: UndoDialog("Undo?", Rewound(1, "Fix the cart", files=FILES)),
    "picker": lambda: Picker("Pick", among([Choice(1, "one")])),
    "question": lambda: TextQuestion("Name", verb="keep"),
    "viewer": lambda: keys_screen(Keymap(), []),
}


def drawn_lines():
    gc.collect()
    return sum(type(each) is Strip for each in gc.get_objects())


async def open_and_close(pilot, dialog):
    """Returns weak references to the dialog and its widgets."""
    await pilot.app.push_screen(dialog)
    await settle(pilot)
    references = [weakref.ref(widget) for widget in dialog.walk_children(with_self=True)]
    await pilot.app.pop_screen()
    await settle(pilot)
    return references


@pytest.mark.parametrize("name", DIALOGS)
async def test_a_closed_dialog_keeps_neither_its_widgets_nor_their_lines(name):
    async with Host().run_test(size=(100, 30)) as pilot:
        first = await open_and_close(pilot, DIALOGS[name]())
        before = drawn_lines()
        await open_and_close(pilot, DIALOGS[name]())
        assert drawn_lines() < before + 10  # A dialog draws 30 or more. A blinking cursor may add one.
        assert [reference() for reference in first if reference()] == []


async def test_an_open_text_box_still_follows_the_theme():
    async with opened(request(), ready=False) as pilot:
        await settle(pilot)
        restyled = []
        pilot.app.screen.query_one(TextBox).watch(pilot.app, "theme", lambda: restyled.append(True))
        pilot.app.use_theme(load_theme("light"))
        await settle(pilot)
        assert restyled
