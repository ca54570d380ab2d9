"""What adapter/private_api.py assumes of Python and Monty. If one fails after an upgrade, mend that module."""

import _thread
import threading

import pydantic_monty as monty
import pytest

from greenroom.core.runtime.adapter import private_api


def failure(*feeds, **limits):
    """The error of the last feed."""
    with monty.Monty() as pool, pool.checkout(limits=limits) as session:
        for code in feeds[:-1]:
            session.feed_run(code)
        with pytest.raises(monty.MontyRuntimeError) as raised:
            session.feed_run(feeds[-1], external_lookup={"host": lambda *_: 1})
    return raised.value


def test_monty_numbers_its_feeds():
    error = failure("def f(): 1 / 0", "f()")
    assert [frame.filename for frame in error.traceback()] == [private_api.feed_name(n) for n in (1, 0)]
    text = private_api.rename_feeds(error.display(), private_api.feed_name(1))
    assert 'File "script"' in text
    assert 'File "earlier script"' in text


@pytest.mark.parametrize(
    ("code", "limits", "kind", "cap"),
    [
        ("while True: pass", {"max_turn_duration_secs": 0.05}, "time", 0.05),
        ("'a' * 10**9", {"max_memory": 8 << 20}, "memory", 8 << 20),
        ("host(), host()", {"max_suspensions": 1}, "calls", None),
        ("raise TimeoutError('of my own')", {}, None, None),
    ],
)
def test_montys_limits_are_known_by_their_wording(code, limits, kind, cap):
    summary = failure(code, **limits).display("type-msg")
    assert (private_api.limit_kind(summary), private_api.reported_cap(summary)) == (kind, cap)


def test_monty_says_where_it_cannot_pause():
    assert private_api.could_not_pause(failure("list(map(lambda n: host(), [1]))").display("type-msg"))


def test_python_lists_a_thread_that_threading_did_not_start():
    started = threading.Event()
    leave = threading.Event()
    _thread.start_new_thread(lambda: (started.set(), leave.wait()), ())
    started.wait()
    try:
        assert private_api.has_foreign_thread()
    finally:
        leave.set()
