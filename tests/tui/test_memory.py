"""What the user has closed must not stay in memory."""

import gc

from textual.screen import ModalScreen

from greenroom.core import events as e
from greenroom.core.approval import FileChange
from greenroom.tui.widgets.lines import LinesView
from tests.support.workbench import Listed, workbench

_FILE = FileChange(path="a.py", kind="modified", diff="@@ -1 +1 @@\n-a\n+b\n")


def alive():
    gc.collect()
    return [each for each in gc.get_objects() if isinstance(each, ModalScreen | LinesView)]


async def test_closed_dialogs_are_freed():
    source = Listed([e.UserMessage("go"), e.ChangesApplied((_FILE,))], {"a.py": "b\n"})
    async with workbench(source) as screen:

        async def open_and_close():
            for keys in (["f1"], ["ctrl+p"], ["f2", "enter"], ["f2", "d"]):
                await screen.press(*keys)
                assert screen.dialog
                await screen.press("escape")
            return len(alive())

        counts = [await open_and_close() for _ in range(3)]
        assert counts[2] <= counts[0]
