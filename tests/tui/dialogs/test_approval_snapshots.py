import pytest

from greenroom.tui.dialogs.approval import ApprovalDialog, guard
from tests.support.approvals import request, staged_cart
from tests.support.workbench import Listed, workbench

LONG = "\n".join(f"echo step {number} \x1b[2J" for number in range(300))


@pytest.mark.parametrize(
    ("name", "asked", "size", "key", "sign"),
    [
        ("wide", request(), (120, 40), "", "Approve"),
        ("small", request(), (80, 24), "", "Approve"),
        ("left_out", request(), (80, 24), "x", "Will not run"),
        ("always", request(files=()), (80, 24), "a", "Always allow"),
        ("reason", request(""), (80, 24), "r", "Tell the model why"),
        ("tiny", request(LONG, ()), (40, 12), "", "Approve"),
    ],
)
async def test_the_dialog_looks_as_it_did(name, asked, size, key, sign, monkeypatch):
    monkeypatch.setattr(guard, "GRACE", 0)
    async with workbench(Listed(), size) as screen:
        dialog = ApprovalDialog(asked, staged_text=staged_cart)
        await screen.app.push_screen(dialog)
        await screen.sees("Approve")
        await screen.press(*key)
        await screen.sees(sign)
        screen.snapshot(f"approval_{name}", dialog.query_one("ApprovalPanel"))
