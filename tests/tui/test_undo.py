"""Leaving files out of an undo, and restoring them, by keys."""

from tests.tui.test_live import EDIT, bash, idle, live, root  # noqa: F401


async def test_an_observed_change_is_listed_apart_and_can_be_left_out_or_restored(root):  # noqa: F811
    replies = [EDIT, bash("echo 2 | tee 1.txt 2.txt"), "Done."]
    async with live(root, replies, (80, 24), mode="edits", allow=("tee",), task="go") as screen:
        await idle(screen, "Done.")
        await screen.type("/undo\n")
        await screen.sees("perhaps your own: 1.txt, 2.txt", "old = 1")
        await screen.press("right", "x")
        screen.snapshot("dialog-undo-left-out", screen.dialog)
        await screen.press("y")
        await screen.sees("Took back")
        assert [path.name for path in root.glob("*.txt")] == ["1.txt"]
        await screen.press("ctrl+c")
        await screen.type("/restore\n")
        await screen.sees("2.txt", "replaced by undo")
        await screen.press("enter")
        await screen.sees("Restored 2.txt.")
        await screen.type("/restore a.py\n")
        await screen.sees("Restored a.py.")
    assert ((root / "2.txt").read_text(), (root / "a.py").read_text()) == ("2\n", "new = 1\n")


async def test_a_conflict_can_be_left_out(root):  # noqa: F811
    async with live(root, [EDIT, "Edited."], mode="edits", task="edit it") as screen:
        await idle(screen, "Edited.")
        (root / "a.py").write_text("mine = 1\n")
        await screen.type("/undo\n")
        await screen.sees("Nothing was taken back")
        await screen.press("y")
        await screen.sees("take it back")
        await screen.press("y")
        await screen.sees("Took back")
    assert (root / "a.py").read_text() == "mine = 1\n"
