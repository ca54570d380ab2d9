import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core import ConfigurationError, Limits, MontyRuntime, OneShotExecutor, ReplExecutor
from tests.support.agents import agent_with, script, told

both = pytest.mark.parametrize("kind", [OneShotExecutor, ReplExecutor])


@both
async def test_streams_are_apart_and_the_last_expression_is_the_output(kind):
    done = await kind().execute("import sys\nprint('out')\nprint('err', file=sys.stderr)\n6 * 7")
    assert (done.status, done.stdout, done.stderr, done.output) == ("success", "out\n", "err\n", 42)


@both
@pytest.mark.parametrize(
    ("code", "error"), [("print('a')\n1 / 0", "ZeroDivisionError"), ("\nif", "SyntaxError")]
)
async def test_a_failure_gives_its_traceback_with_the_line(kind, code, error):
    done = await kind().execute(code)
    assert done.status == "failed"
    assert error in done.stderr
    assert '"script", line 2' in done.stderr


async def test_one_shot_keeps_nothing():
    executor = OneShotExecutor()
    await executor.execute("x = 1")
    assert "NameError" in (await executor.execute("x")).stderr


async def test_repl_starts_lazily_and_stops_and_restarts():
    repl = ReplExecutor()
    assert not repl.running
    await repl.execute("import math\nx = 4\ndef root(): return math.sqrt(x)")
    assert repl.running
    await repl.start()
    assert (await repl.execute("root()")).output == 2
    await repl.restart()
    assert repl.running
    assert (await repl.execute("x")).status == "failed"
    async with repl:
        await repl.execute("x = 1")
    assert not repl.running
    assert (await repl.execute("x")).status == "failed"


async def test_repl_state_survives_exceptions_and_time_outs():
    repl = ReplExecutor()
    await repl.execute("x = 1\nraise ValueError('no')")
    await repl.execute("not python (")
    late = await repl.execute("x = 2\nwhile True: pass", timeout=0.2)
    assert late.status == "timeout"
    assert "as they were" in late.stderr
    assert (await repl.execute("x")).output == 1


async def test_a_short_time_limit_does_not_stick_to_a_repl():
    repl = ReplExecutor()
    assert (await repl.execute("import time", timeout=0.5)).status == "success"
    assert (await repl.execute("time.sleep(0.7)")).status == "success"


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "while True: ping()",
        "import time\ntime.sleep(200)",
        "while True:\n  try: ping()\n  except: pass",
    ],
)
async def test_the_time_limit_covers_the_whole_execution(code):
    executor = OneShotExecutor(functions={"ping": lambda: 1}, timeout=0.5)
    late = await executor.execute(f"print('so far')\n{code}")
    assert (late.status, late.stdout) == ("timeout", "so far\n")
    assert late.duration_ms >= 499


async def test_a_script_s_own_timeout_error_is_a_failure():
    assert (await OneShotExecutor().execute("raise TimeoutError('mine')")).status == "failed"


async def test_the_memory_cap_covers_the_whole_session():
    repl = ReplExecutor(memory=32 << 20)
    statuses = [await repl.execute(f"v{n} = '{n}' * (4 << 20)") for n in range(10)]
    assert statuses[0].status == "success"
    assert statuses[-1].status == "failed"
    assert "MemoryError" in statuses[-1].stderr
    assert (await repl.execute("len(v0)")).output == 4 << 20


async def test_variables_too_large_to_keep_are_reported_and_the_earlier_ones_stay():
    repl = ReplExecutor(memory=32 << 20)
    await repl.execute("x = 1")
    done = await repl.execute("big = 'a' * (24 << 20)\nprint('made')")
    assert (done.status, done.stdout) == ("failed", "made\n")
    assert "too large to keep" in done.stderr
    assert (await repl.execute("x")).output == 1


async def test_variables_that_could_be_saved_can_be_loaded_and_the_cap_still_holds():
    steps = ["rows = [{'a': n} for n in range(95_000)]", "len(rows)", "more = 'a' * (30 << 20)"]
    repl = ReplExecutor(memory=32 << 20)
    _, kept, over = [await repl.execute(code) for code in steps]
    agent = agent_with(*map(script, steps), "ok", runtime=MontyRuntime(limits=Limits(memory=32 << 20)))
    await agent.run("go")
    assert kept.output == 95_000 and "95000" in told(agent, 2)
    assert "memory limit exceeded" in over.stderr and "memory limit exceeded" in told(agent, 3)


@given(text=st.text(st.characters(codec="utf-8"), max_size=30), limit=st.integers(1, 40))
def test_a_stream_is_cut_on_a_character_boundary(text, limit):
    done = OneShotExecutor(max_output_bytes=limit).execute_sync("print(input, end='')", input=text)
    assert text.startswith(done.stdout)
    assert done.stdout_truncated == (done.stdout != text)
    assert len(done.stdout.encode()) <= limit
    assert done.stdout == text or len(text[: len(done.stdout) + 1].encode()) > limit


async def test_floods_are_cut_at_a_mebibyte_and_the_traceback_survives():
    code = (
        "import sys\nfor _ in range(30):\n  print('€' * 99999)\n  print('e' * 99999, file=sys.stderr)\n1 / 0"
    )
    done = await OneShotExecutor().execute(code)
    assert done.stdout_truncated and done.stderr_truncated
    assert (1 << 20) - 3 < len(done.stdout.encode()) <= 1 << 20
    assert len(done.stderr.encode()) == 1 << 20
    assert done.stderr.endswith("ZeroDivisionError: division by zero")


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("(1, {2}, frozenset([3]))", [1, [2], [3]]),
        ("[float('nan'), float('inf')]", [None, None]),
        ("{1: range(3)}", {"1": "range(0, 3)"}),
        ("import datetime\ndatetime.date(2027, 1, 2)", "2027-01-02"),
        ("from dataclasses import dataclass\n@dataclass\nclass P:\n  x: int\nP(1)", {"x": 1}),
        ("a = []\na.append(a)\na", ["[...]"]),
        ("x = 1", None),
    ],
)
async def test_output_is_json(code, output):
    assert (await OneShotExecutor().execute(code)).output == output


async def test_deep_nesting_becomes_text():
    done = await OneShotExecutor().execute("a = []\nfor _ in range(3000): a = [a]\na")
    assert "nested too deeply" in json.dumps(done.output)


async def test_output_that_would_unfold_past_the_memory_cap_is_refused():
    done = await OneShotExecutor().execute("[['x' * 1_000_000]] * 100_000")
    assert done.status == "failed"
    assert "too large" in done.stderr


async def test_input_is_a_variable_like_any_other():
    assert (await OneShotExecutor().execute("input is None")).output is True
    repl = ReplExecutor()
    assert (await repl.execute("input['a']", input={"a": "x\udcff"})).output == "x\\udcff"
    assert (await repl.execute("list(input)")).output == ["a"]
    assert (await repl.execute("input is None", input=None)).output is True


async def test_a_repl_runs_scripts_in_turn_also_across_event_loops():
    repl = ReplExecutor()
    await repl.execute("n = 0")

    async def burst():
        await asyncio.gather(*(repl.execute("n += 1") for _ in range(20)))

    await burst()
    await asyncio.to_thread(lambda: asyncio.run(burst()))
    assert (await repl.execute("n")).output == 40


async def test_cancelling_leaves_the_repl_as_it_was():
    reached = asyncio.Event()

    async def here():
        reached.set()

    repl = ReplExecutor(functions=[here])
    await repl.execute("x = 1")
    task = asyncio.create_task(repl.execute("x = 2\nhere()\nwhile True: pass"))
    await reached.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await repl.execute("x")).output == 1


def test_a_killed_worker_is_a_failure_and_the_state_stays(run_python):
    printed = run_python("""
        import psutil
        from greenroom.core import ReplExecutor

        def kill():
            for worker in psutil.Process().children():
                worker.kill()

        repl = ReplExecutor(functions=[kill])
        repl.execute_sync("x = 1")
        print(repl.execute_sync("x = 2\\nkill()").status, repl.execute_sync("x").output)
    """)
    assert printed == "failed 1\n"


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"timeout": 0}, "timeout"),
        ({"memory": 256}, "memory is in bytes"),
        ({"max_output_bytes": "1"}, "max_output_bytes"),
        ({"grants": {"clock": True}}, "grants"),
    ],
)
def test_bad_options_fail_when_built(options, culprit):
    with pytest.raises(ConfigurationError, match=culprit):
        OneShotExecutor(**options)


def test_a_program_that_ends_right_after_an_execution_does_not_abort(run_python):
    printed = run_python("""
        import asyncio, time
        from greenroom.core import OneShotExecutor

        class Busy(asyncio.SelectorEventLoop):
            def call_soon_threadsafe(self, *args, **options):
                handle = super().call_soon_threadsafe(*args, **options)
                time.sleep(0.1)  # Monty's thread loses the processor here, as on a loaded machine.
                return handle

        class SlowToEnd:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        time.kept = SlowToEnd()
        print(Busy().run_until_complete(OneShotExecutor().execute("1")).output)
    """)
    assert printed == "1\n"


async def test_shared_lists_that_would_unfold_into_billions_are_refused():
    done = await OneShotExecutor().execute("a = [0]\nfor _ in range(40): a = [a, a]\na")
    assert done.status == "failed"
    assert "too large" in done.stderr
