import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.agent.turn.intent import Expectation
from greenroom.core.agent.turn.reply import ReplyReader, read_reply

FENCED = 'text = """Use it so:\n```python\nprint(1)\n```\n"""\ncall_tool("x")\n'
CALL = "call_tool('x')\n"


@pytest.mark.parametrize("fenced", [True, False])
@pytest.mark.parametrize(
    ("reply", "script"),
    [
        (f"Go.\n```python\n{CALL}```\nDone.", CALL),
        (f"```PY\n{CALL}```", CALL),
        ("```Python title=x\r\ncall_tool('x')\r\n```\r\n", "call_tool('x')\r\n"),
        (f"~~~python\n{CALL}~~~", CALL),
        (f"````python\n{CALL}```\n````", f"{CALL}```\n"),
        (f"1. Run:\n   ```python\n   if x:\n       {CALL}   ```", f"if x:\n    {CALL}"),
        (f"Here it is: ```python\n{CALL}```", CALL),
        (f"```python\n{FENCED}```", FENCED),
        (f"```python\n{CALL}x = '```' # it's \"\"\"\n```", f"{CALL}x = '```' # it's \"\"\"\n"),
        (f"```python\n{CALL}x = '''a\\'''\n```\n'''\n```", f"{CALL}x = '''a\\'''\n```\n'''\n"),
        (f"<think>\n```python\ncall_tool('draft')\n```\n</think>\n```python\n{CALL}```", CALL),
        (f"<think>```python\ncall_tool('draft')\n```</think>```python\n{CALL}```", CALL),
        (f"hm\n```python\ncall_tool('draft')\n```\n</think>\n```python\n{CALL}```", CALL),
        (f"```python\nx = '<think>'\ny = '</think>'\n{CALL}```", f"x = '<think>'\ny = '</think>'\n{CALL}"),
        (f"```\ncall_tool('sample')\n```\n```python\n{CALL}```", CALL),
        (f"```\nit's ''' odd\n```\n```python\n{CALL}```", CALL),
        (f"The fault:\n```python\nreturn a - b\n```\n```python\n{CALL}```", CALL),
        (f"```\n{CALL}```", CALL),
        (f"```tool_code\n{CALL}```", CALL),
        ('```\n{"type": "final_result", "value": 1}\n```', '{"type": "final_result", "value": 1}\n'),
        ('```\nx = """\n```\n"""\ncall_tool("x")\n```', 'x = """\n```\n"""\ncall_tool("x")\n'),
        ("Tests next.\n```python\nr = helper('pytest')\nr\n```", "r = helper('pytest')\nr\n"),
        ('<tool_call>\n{"name": "python", "arguments": {"code": "1 + 1"}}\n</tool_call>', "1 + 1"),
        ('<tool_call>{"name": "x", "arguments": {"a": true}}</tool_call>', "call_tool('x', {'a': True})\n"),
    ],
)
def test_the_one_script_is_found(reply, script, fenced):
    assert read_reply(reply, Expectation(fenced, {"helper": "function"}))[2:] == (script, "")


@pytest.mark.parametrize("before", ["", "I will add them up.\n", "Let me look at the rest:\n"])
def test_code_that_calls_no_tool_runs_only_where_fences_are_the_way_to_send_it(before):
    reply = f"{before}```python\nsum(range(4))\n```"
    assert read_reply(reply).script == "sum(range(4))\n"
    assert read_reply(reply, Expectation(fenced=False)) == (reply, reply, None, "")


@pytest.mark.parametrize("form", ["Now the totals:\n{}", "I will compute it.\n{}\nThen I report."])
def test_a_fenced_look_at_a_variable_runs(form):
    reply = form.format("```python\nprint(sum(rows))\n```")
    assert read_reply(reply, Expectation(True, {"rows": "list of 3"})).script == "print(sum(rows))\n"


@pytest.mark.parametrize(
    "after",
    ["Observation:\n42\nSo it is 42.", f"**Output:**\n42\nNext:\n```python\n{CALL}```", "The tests pass."],
)
def test_what_follows_a_script_is_dropped(after):
    said = f"Go.\n\n```python\n{CALL}```"
    assert read_reply(f"{said}\n{after}") == (said, "Go.", CALL, "")


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("```python\ncall_tool('x')\n", "not closed"),
        ('```python\nx = """\n```', 'a string opened with """ never ends'),
        (f"```python\n{CALL}```\n```py\n{CALL}```", "2 scripts"),
        ("```\ncall_tool('a')\n```\n```\ncall_tool('b')\n```", "2 scripts"),
        ("<think>\n```python\ndraft\n```", "empty"),
        (" \n", "empty"),
        ('I look.\nhits = call_tool("grep", {"pattern": "x"})', "outside a script"),
        ('<function_calls>\n<invoke name="bash">\n</invoke>\n</function_calls>', "outside a script"),
        ("<tool_call>\n<function=python>\n<parameter=code>1</parameter>", "outside a script"),
        ("I will run the tests:\n```bash\npytest\n```", "bash block does not run"),
        ("I'll run the tests:\n```bash\npytest\n```\nThen I will report.", "bash block does not run"),
        ("Run it.\n{'name': 'python', 'arguments': {'code': '1'}}", "outside a script"),
        ("x = 1\n{'type': 'final_result', 'value': x}", "outside a script"),
        ('r=call_tool("bash", {"command": "ls"})', "outside a script"),
    ],
)
def test_a_doubtful_reply_runs_nothing(reply, problem):
    read = read_reply(reply)
    assert read.script is None
    assert problem in read.problem


@pytest.mark.parametrize(
    "reply",
    [
        "Done.",
        "Run:\n```sh\npytest\n```",
        "```\n3 passed\n```",
        "The `<think>` tag ends at `</think>` here.",
        "Use it so:\n```python\nprint(add(1, 2))\n```",
        "Let me show you an example:\n```python\nprint(1)\n```",
        "It builds a list.\n```python\nsquares = [x * x for x in range(5)]\n```",
        "```python\ndef add(a, b):\n    return a + b\n```\nThat adds two numbers.",
        "Call it so:\n```python\nfrom lib import helper\nhelper(1)\n```",
        'I changed it:\n```python\ndef f():\n    return {"type": "error", "message": "x"}\n```\nTests pass.',
        'It sends:\n```\n{"type": "error", "error": {"type": "overloaded_error"}}\n```',
        'Call it so:\n```python\nawait session.call_tool("add", {})\n```',
        "A server:\n```python\n@server.call_tool()\nasync def call_tool(name): ...\n```",
        "Let me summarise the change:\n```python\ndef f():\n    return 1\n```",
        "Before:\n```python\na\n```\nAfter:\n```python\nb\n```",
        'Scripts use `call_tool("name", {})`, and servers `<tool_call>`.',
        "I'll leave the release to you:\n```bash\nmake release\n```",
    ],
)
def test_a_reply_with_no_script_is_the_answer(reply):
    assert read_reply(reply, Expectation(True, {"helper": "function"})) == (reply, reply, None, "")


def stream(pieces):
    reader, chunks = ReplyReader(), []
    for piece in pieces:
        chunks += reader.feed(piece)
    last, reply = reader.finish()
    shown = {
        kind: "".join(c.text for c in chunks + last if c.kind == kind)
        for kind in ("prose", "script", "reasoning")
    }
    return shown, reply


def test_a_reply_is_sorted_as_it_streams():
    shown, reply = stream(f"<think>hm < 3</think>I use `x`.\n```python\n{FENCED}```\nThen.")
    assert shown == {"reasoning": "hm < 3", "prose": "I use `x`.\nThen.", "script": FENCED}
    assert (reply.prose, reply.script) == ("I use `x`.", FENCED)


def test_an_unfinished_line_of_the_script_is_shown():
    assert ReplyReader().feed("```python\nx = [1,")[0].text == "x = [1,"


TOKENS = ["```python\n", "```", "\n", '"""', "'", "x = ", "<think>", "</think>", " ", "call_tool(", "\\", "#"]


@given(st.lists(st.sampled_from(TOKENS), max_size=25).map("".join), st.integers(1, 9))
def test_how_a_reply_is_cut_up_does_not_change_what_runs(text, step):
    assert stream(text[start : start + step] for start in range(0, len(text), step))[1] == read_reply(text)


@given(st.lists(st.sampled_from(["```", "```python", "\n", "text", "<think>", "'", "~~~"])).map("".join))
def test_any_text_survives_inside_a_string(text):
    code = f'x = """{text}"""\n'
    assert read_reply(f"```python\n{code}```").script == code
