from hypothesis import given
from hypothesis import strategies as st
from textual.geometry import Size

from greenroom.tui.panes.layout import ORDER, arrange
from tests.support import story
from tests.support.workbench import Listed, workbench


@given(st.integers(20, 300), st.integers(3, 90), st.sets(st.sampled_from(ORDER), min_size=1), st.data())
def test_the_panes_fill_the_room_and_never_overlap(width, height, shown, data):
    front = data.draw(st.sampled_from(sorted(shown)))
    places = arrange(Size(width, height), shown, front, data.draw(st.booleans()))
    assert front in places and set(places) <= shown
    regions = list(places.values())
    assert sum(region.area for region in regions) == width * height
    assert not any(one.overlaps(other) for at, one in enumerate(regions) for other in regions[:at])


async def test_whole_screens():
    for stage in ("WRITING", "TESTING", "DONE"):
        for size in ((120, 40), (80, 24)):
            async with workbench(Listed(getattr(story, stage), story.FILES), size) as screen:
                screen.snapshot(f"screen-{stage.lower()}-{size[0]}")


async def test_a_pane_zooms_hides_and_comes_back():
    async with workbench(Listed(story.DONE, story.FILES)) as screen:
        await screen.press("f4", "z")
        assert "Script" in screen.text and "Conversation" not in screen.text
        await screen.press("tab")
        assert "Observation" in screen.text and "Script" not in screen.text
        await screen.press("escape", "f2", "x")
        assert "Conversation" in screen.text and "cart.py" not in screen.text
        await screen.press("shift+tab")
        assert screen.app.focused is screen.main_screen.bash
        await screen.press("f2")
        assert "cart.py" in screen.text


async def test_a_tiny_terminal_shows_one_pane_and_reaches_all():
    async with workbench(Listed(story.DONE, story.FILES), (40, 12)) as screen:
        screen.snapshot("screen-done-40")
        for title in ("Conversation", "Script", "Observation", "Bash", "Files"):
            await screen.press("tab")
            assert screen.text.startswith(f"╭─ {title}")
