"""Requests to put before the approval dialog, and a bare app to hold it."""

import asyncio
import difflib
from contextlib import asynccontextmanager

from textual import events

from greenroom.core.approval import ApprovalRequest, Ask, FileChange
from greenroom.tui.dialogs.approval import ApprovalDialog
from greenroom.tui.keys import Keymap
from greenroom.tui.textual_private import screen_strips
from greenroom.tui.theming import ThemedApp, load_theme

CART = '''\
"""A shopping cart."""

from shop.money import round_cents


class Cart:
    def __init__(self, items):
        self.items = list(items)

    def total(self, discount=0):
        # Tax is charged on what is paid.
        subtotal = sum(item.price for item in self.items)
        return round_cents(subtotal - discount)

    def count(self):
        return len(self.items)

    def is_empty(self):
        return not self.items

    def describe(self):
        return "%d items" % self.count()
'''
NEW_CART = (
    CART.replace("item.price for", "item.price * item.count for")
    .replace(
        "        return round_cents(subtotal - discount)",
        "        due = max(subtotal - discount, 0)\n        return round_cents(due)",
    )
    .replace('"%d items" % self.count()', 'f"{self.count()} items"')
)


def change(path, before, after, **fields):
    rows = list(difflib.unified_diff(before.split("\n"), after.split("\n"), lineterm=""))[2:]
    if not before or not after:
        lines = (before or after).removesuffix("\n").split("\n")
        header = f"@@ -1,{len(lines)} +0,0 @@" if before else f"@@ -0,0 +1,{len(lines)} @@"
        rows = [header, *(("-" if before else "+") + line for line in lines)]
    return FileChange(
        path=path,
        kind="added" if not before else "deleted" if not after else "modified",
        added=sum(row.startswith("+") for row in rows),
        removed=sum(row.startswith("-") for row in rows),
        diff="\n".join(rows) + "\n",
        **fields,
    )


FILES = (
    change("shop/cart.py", CART, NEW_CART),
    change(
        "shop/rates.json", '{"vat": 0.2}\n', '{"vat": 0.21,}\n', warning="Line 1 is no longer valid JSON."
    ),
    change("tests/test_cart.py", "", "def test_total():\n    assert Cart([]).total(5) == 0\n"),
)


def request(command="pytest -q tests", files=FILES):
    if not command:
        return ApprovalRequest(id="r1", files=files)
    return ApprovalRequest(
        id="r1",
        files=files,
        call_id="c1",
        tool="bash",
        arguments={"command": command},
        ask=Ask(
            reason="No rule allows this command.",
            command=command,
            reach="sandboxed",
            wider=("network", "unsandboxed"),
            rules=("pytest",),
        ),
        line=12,
        source='result = call_tool("bash", {"command": command})',
    )


class Host(ThemedApp):
    def __init__(self, theme="greenroom"):
        super().__init__(load_theme(theme))
        self.keymap = Keymap()
        self.decisions = []
        self.draft = ""

    def on_approval_dialog_typed(self, message):
        event = message.event
        self.draft += getattr(event, "text", None) or event.character or f"<{event.key}>"


def text_of(app):
    return "\n".join(strip.text.rstrip() for strip in screen_strips(app))


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


async def settle(pilot):
    """Wait until what threads lay out and colour is on screen."""
    quiet = 0
    while quiet < 2:
        drawn = asyncio.get_running_loop().create_future()
        await pilot.pause(0.002)
        if pilot.app.call_after_refresh(drawn.set_result, None):
            await asyncio.wait([drawn], timeout=1)
        quiet = 0 if len(pilot.app.workers) else quiet + 1


def type_keys(app, keys, at=None):
    """All at once, as a terminal delivers quick typing. Pilot would wait between them."""
    for key in keys:
        event = events.Key(key, key if len(key) == 1 else None)
        event.time = at or event.time
        app.post_message(event)


async def choose(pilot, *keys):
    """As a user does, who looks at the screen between keys."""
    screen = pilot.app.screen
    for key in keys:
        type_keys(pilot.app, [" " if key == "space" else key])
        await pilot.pause(0)
        await pilot.pause(0)
        await until(lambda: not screen.key_pending)
        await settle(pilot)


async def decided(pilot):
    await until(lambda: pilot.app.decisions)
    [decision] = pilot.app.decisions
    return decision


async def staged_cart(path):
    return NEW_CART


@asynccontextmanager
async def opened(request, size=(120, 40), theme="greenroom", ready=True, **options):
    app = Host(theme)
    async with app.run_test(size=size, notifications=True) as pilot:
        dialog = ApprovalDialog(request, **{"staged_text": staged_cart, **options})
        await app.push_screen(dialog, app.decisions.append)
        if ready:
            await until(lambda: dialog.ready)
            await settle(pilot)
        yield pilot
