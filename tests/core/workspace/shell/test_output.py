import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell import output
from greenroom.core.workspace.shell.output import LiveOutput, StreamCapture

SECRET = "QWERTYUIOPASDFGH"


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    return Secrets(Policy(root=tmp_path_factory.mktemp("root"), secrets=(SECRET,)))


@given(st.lists(st.text("abc€\n").map(str.encode)), st.integers(2, 60))
def test_a_capture_is_the_whole_text_or_its_two_ends(secrets, chunks, limit):
    capture, whole = StreamCapture(secrets, limit), b"".join(chunks).decode()
    for chunk in chunks:
        capture.add(chunk)
    text, truncated = capture.take()(True)
    assert truncated == (len(whole.encode()) > limit)
    if truncated:
        head, tail = text.split("\n[… ")[0], text.split(" …]\n")[1]
        assert whole.startswith(head) and whole.endswith(tail)
    else:
        assert text == whole


@pytest.mark.parametrize("limit", range(2, 70, 3))
def test_a_cut_leaves_no_piece_of_a_secret(secrets, limit):
    capture = StreamCapture(secrets, limit)
    capture.add(f"a {SECRET} b {'.' * 50} {SECRET} c".encode())
    assert not set(SECRET) & set(capture.take()(True)[0])


@pytest.fixture
def clock(monkeypatch):
    clock = types.SimpleNamespace(now=0.0)
    monkeypatch.setattr(output, "time", types.SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def play(secrets, clock, chunk, *, every, seconds):
    events = []
    feed = LiveOutput(secrets, lambda text, skipped: events.append((clock.now, text, skipped)))
    for _ in range(count := round(seconds / every)):
        clock.now += every
        feed.add(0, chunk)
        feed.tick()
    feed.flush(final=True)
    return events, count * len(chunk)


def test_ordinary_output_is_whole_and_merged(secrets, clock):
    events, size = play(secrets, clock, b"test passed.\n", every=0.001, seconds=10)
    assert sum(len(text) for _, text, _ in events) == size
    assert 200 < len(events) <= 302


def test_a_long_flood_is_bounded_and_keeps_moving(secrets, clock):
    events, size = play(secrets, clock, b"line.\n" * 10_000, every=0.01, seconds=300)
    assert sum(len(text) + skipped for _, text, skipped in events) == size
    assert sum(len(text) for _, text, _ in events) < 600_000 + 300 * 4096
    times = [at for at, _, _ in events]
    assert max(later - earlier for earlier, later in zip(times[:-1], times[1:], strict=True)) < 1  # noqa: RUF007
    assert all(text.startswith("line.\n") for _, text, skipped in events if skipped)


def test_a_flood_without_newlines_shows_no_piece_of_a_secret(secrets, clock):
    events, _ = play(secrets, clock, f"{SECRET}.".encode() * 9_000, every=0.01, seconds=0.5)
    assert not set(SECRET) & set("".join(text for _, text, _ in events))
