import asyncio
import math
import threading
from datetime import date
from functools import partial

import pytest

from greenroom.core import ConfigurationError, OneShotExecutor, ReplExecutor


def double(number: int) -> int:
    return number * 2


async def weekday(day: date, *, short: bool = False) -> str:
    return day.strftime("%a" if short else "%A")


def catching(call, kind="Exception"):
    return f"try:\n  {call}\nexcept {kind} as error:\n  caught = str(error)\ncaught"


async def test_sync_and_async_functions_are_called_by_bare_name():
    executor = OneShotExecutor(functions=[double, weekday, math.sqrt])
    done = await executor.execute("[double(2), weekday('2027-01-02', short=True), sqrt(9)]")
    assert done.output == [4, "Sat", 3]
    assert "can't be awaited" in (await executor.execute("await weekday('2027-01-02')")).stderr


async def test_a_function_kept_in_a_variable_still_works_later():
    repl = ReplExecutor(functions=[double])
    await repl.execute("f = double")
    assert (await repl.execute("[f(n) for n in (1, 2)]")).output == [2, 4]


async def test_arguments_and_results_are_json():
    seen = []

    def echo(*args, **kwargs):
        seen.append((args, kwargs))
        return {"when": date(2027, 1, 2), "pair": (1, 2)}

    executor = OneShotExecutor(functions=[echo])
    assert (await executor.execute("echo((1, {2}), k={3: 4})['pair'] + [3]")).output == [1, 2, 3]
    assert seen == [(([1, [2]],), {"k": {"3": 4}})]
    assert "JSON" in (await executor.execute(catching("echo(b'')", "TypeError"))).output


@pytest.mark.parametrize(("call", "words"), [("double('2')", "number is wrong"), ("double()", "missing")])
async def test_wrong_arguments_are_a_type_error(call, words):
    assert words in (await OneShotExecutor(functions=[double]).execute(catching(call, "TypeError"))).output


async def test_what_a_partial_fixes_is_hidden_and_stays_fixed():
    def rows(table: str, tenant: str):
        return f"{tenant}.{table}"

    executor = OneShotExecutor(functions={"rows": partial(rows, tenant="a")})
    assert (await executor.execute("rows('t')")).output == "a.t"
    assert "TypeError" in (await executor.execute("rows('t', tenant='b')")).stderr
    assert "tenant" not in executor.prompt_snippet()


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (KeyError("gone"), "KeyError"),
        (ConnectionResetError("gone"), "OSError"),
        (TimeoutError("gone"), "TimeoutError"),
    ],
)
async def test_a_failure_is_catchable(error, kind):
    def fail():
        raise error

    assert "gone" in (await OneShotExecutor(functions=[fail]).execute(catching("fail()", kind))).output


@pytest.mark.parametrize("limits", [{"function_timeout": 0.1}, {"timeout": 0.5, "function_timeout": 0.5}])
async def test_a_time_out_is_catchable_even_when_it_uses_up_the_execution_s_time(limits):
    never = threading.Event()
    executor = OneShotExecutor(functions={"hang": never.wait}, **limits)
    done = await executor.execute(catching("hang()", "TimeoutError"))
    never.set()
    assert done.status == "success"
    assert "hang() gave no result" in done.output


@pytest.mark.parametrize("code", ["hang()", "while True:\n  try: hang()\n  except Exception: pass"])
async def test_a_function_cannot_stretch_the_execution(code):
    async def hang():
        await asyncio.Event().wait()

    assert (await OneShotExecutor(functions=[hang], timeout=0.2).execute(code)).status == "timeout"


@pytest.mark.parametrize("code", ["triple(1)", "f = triple"])
async def test_an_unknown_name_lists_the_known_ones(code):
    done = await OneShotExecutor(functions=[double, weekday]).execute(code)
    assert done.stderr.endswith("'triple' is not defined. The host functions are: double, weekday.")


@pytest.mark.parametrize("name", ["input", "len", "print", "two words", "class", "1st", ""])
def test_names_are_checked_when_built(name):
    with pytest.raises(ConfigurationError, match=repr(name)):
        OneShotExecutor(functions={name: double})


def test_other_mistakes_are_caught_when_built():
    def opaque(lock: threading.Event): ...

    for functions, words in [
        ([double, double], "Two functions are named 'double'"),
        ([lambda: 1], "<lambda>"),
        (["double"], "'double' is none"),
        (double, "takes a list"),
        ([opaque], "'opaque' cannot take JSON"),
    ]:
        with pytest.raises(ConfigurationError, match=words):
            OneShotExecutor(functions=functions)
