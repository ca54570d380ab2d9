from rich.text import Text

from greenroom.tui.theming import ThemedApp
from greenroom.tui.widgets.lines import LinesView
from tests.support.approvals import text_of


class Numbers(LinesView):
    asked = 0

    def line(self, index):
        self.asked += 1
        return Text(f"line {index} end")


async def test_any_line_can_be_reached_and_only_those_in_sight_are_styled():
    app = ThemedApp()
    async with app.run_test(size=(40, 10)) as pilot:
        await app.mount(view := Numbers())
        view.focus()
        await pilot.pause()
        view.show_lines(1_000_000)
        view.action_edge(True)
        await pilot.pause()
        assert view.vertical_scrollbar.position == view.scroll_y > 0
        await pilot.press("end")
        assert "line 999999 " in text_of(app)
        assert view.asked < 100
