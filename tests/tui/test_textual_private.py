"""Textual's private API is used in one module only, and an upgrade that moves any of it fails here by name."""

import ast
import importlib
import inspect
import re
from functools import cache
from pathlib import Path

import pytest
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.geometry import Size
from textual.screen import Screen
from textual.scroll_view import ScrollView
from textual.widget import Widget
from textual.widgets import Input, Static

from greenroom.tui import textual_private as private

TUI = Path(__file__).parents[2] / "tui"
LIBRARIES = ("textual", "rich")
NAMED_TUPLE_API = {"_replace", "_asdict", "_fields", "_make"}
# TEMPORARY: remove each name once its last use outside textual_private.py is gone.
NOT_YET_MOVED = {"_fatal_error", "_driver", "_scroll_update", "_on_key", "_on_paste", "_find_and_load"}


@pytest.mark.parametrize(
    ("owner", "method", "use"),
    [
        (LinuxDriver, "run_input_thread", "XTermParser(self._debug)"),
        (LinuxDriver, "run_input_thread", "parser.feed"),
        (LinuxDriver, "run_input_thread", "parser.tick"),
        (LinuxDriver, "run_input_thread", 'getincrementaldecoder("utf-8")()'),
        (LinuxDriver, "start_application_mode", "| KITTY_REPORT_ALL_KEYS"),
        (LinuxDriver, "start_application_mode", "| KITTY_REPORT_ASSOCIATED_TEXT"),
        (App, "_handle_exception", "self._fatal_error()"),
        (App, "bell", "self._driver.write("),
        (App, "export_screenshot", "self.screen._compositor.render_update("),
        (App, "export_screenshot", "screen_stack=self.app._background_screens"),
        (Screen, "_update_timer", "UPDATE_PERIOD"),
        (private.StylesCache, "get_inner_outer", "cls, base_background"),
        (Widget, "arrange", "self._arrangement_cache"),
        (Widget, "_clear_arrangement_cache", "self._arrangement_cache.clear()"),
    ],
)
def test_textual_still_uses_what_is_borrowed_or_replaced(owner, method, use):
    message = f"{owner.__name__}.{method} no longer has `{use}`. Update tui/textual_private.py."
    assert hasattr(owner, method), message
    member = getattr(owner, method)
    assert use in inspect.getsource(getattr(member, "fget", member)), message


def test_the_borrowed_key_names_still_mean_the_same():
    assert private.FUNCTIONAL_KEYS["13u"] == "enter"
    assert private.character_to_key("/") == "slash"
    assert [key.key for key in private.XTermParser().feed("a")] == ["a"]


async def test_the_functions_work_on_plain_widgets():
    app, field, view = App(), Input(), ScrollView()
    async with app.run_test(size=(20, 10)) as pilot:
        await app.mount(Static("hello"), field, view)
        await pilot.pause()
        assert private.bound_action(field, "backspace") == "delete_left"
        assert private.bound_action(field, "f9") is None
        assert private.screen_strips(app)[0].text.strip() == "hello"
        assert "".join(segment.text for segment in private.screen_rows(app)[0]).strip() == "hello"
        private.set_virtual_size(view, Size(0, 500))
        assert view.vertical_scrollbar.window_virtual_size == 500


async def test_a_crash_report_shows_no_local_variables(capsys):
    class Crashing(private.PlainTracebackApp):
        def on_mount(self):
            key = "-".join(["not", "for", "the", "screen"])
            raise ValueError(f"a key of {len(key)} characters")

    await Crashing().run_async(headless=True)
    report = capsys.readouterr().err
    assert "ValueError: a key of 18 characters" in report
    assert "not-for-the-screen" not in report


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


@cache
def private_members(library_class):
    assigned = re.findall(r"self\.(_\w+)", inspect.getsource(library_class))
    return {name for name in [*vars(library_class), *assigned] if is_private(name)}


def inherited_private_members(own_class):
    names = set()
    for base in own_class.__mro__:
        if base.__module__.split(".")[0] in LIBRARIES:
            names |= private_members(base)
    return names


def private_imports(node):
    if isinstance(node, ast.Import):
        paths = [alias.name for alias in node.names]
    else:
        paths = [f"{node.module}.{alias.name}" for alias in node.names]
    for path in paths:
        library, *parts = path.split(".")
        if library in LIBRARIES:
            yield from filter(is_private, parts)


def private_uses(source, namespace):
    """Private imports, private attributes of other objects, and a library base class's private members."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            found.update(private_imports(node))
        elif isinstance(node, ast.Attribute) and is_private(node.attr):
            if ast.unparse(node.value) not in ("self", "cls", "super()"):
                found.add(node.attr)
        elif isinstance(node, ast.ClassDef) and inspect.isclass(namespace.get(node.name)):
            names = {each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute)}
            names |= {each.name for each in node.body if hasattr(each, "name")}
            found |= names & inherited_private_members(namespace[node.name])
    return found - NAMED_TUPLE_API


def test_each_kind_of_private_use_is_found():
    source = """
from textual._compositor import LayoutUpdate
from textual.widget import Widget

class Example(Widget):
    def _on_key(self):
        self._own = self._arrangement_cache, self.app._driver
"""
    namespace = {"Example": type("Example", (Widget,), {"__module__": __name__})}
    assert private_uses(source, namespace) == {"_compositor", "_on_key", "_arrangement_cache", "_driver"}


def test_no_other_module_uses_a_private_name():
    found = {}
    for file in TUI.rglob("*.py"):
        if file.stem in ("textual_private", "__main__"):
            continue
        parts = file.relative_to(TUI).with_suffix("").parts
        module = importlib.import_module(".".join(["greenroom.tui", *parts]).removesuffix(".__init__"))
        names = private_uses(file.read_text(encoding="utf-8"), vars(module)) - NOT_YET_MOVED
        if names:
            found[str(file.relative_to(TUI))] = names
    assert found == {}, "Use a public name, rename your own, or add a function to tui/textual_private.py."
