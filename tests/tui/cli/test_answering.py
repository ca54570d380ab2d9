"""`greenroom run` at a question."""

import pytest

from greenroom.core.errors import ConfigurationError
from greenroom.core.service.options import SessionOptions
from greenroom.tui.headless.run import run_headless
from tests.support.agents import script
from tests.support.command import scripted

ASKING = script("""
    first = call_tool("ask_user", {"question": "Which \\x1b[2Jcolour?", "options": ["red", "blue"]})
    second = call_tool("ask_user", {"question": "Where?"})
    try:
        call_tool("ask_user", {"question": "When?"})
    except RuntimeError as error:
        third = str(error)
    {"type": "final_result", "value": " | ".join([first["answer"], second["answer"], third])}
""")


def test_it_exits_with_3_and_the_next_task_is_the_answer(tmp_path, capsys):
    root = tmp_path / "project"
    root.mkdir()

    def run(task="", approve=False, deny=None, **flags):
        options = SessionOptions(root, task, **(flags or {"continue_": True}))
        return run_headless(options, as_json=False, approve=approve, deny=deny), *capsys.readouterr()

    status, out, err = run("Paint it", model=scripted(tmp_path, ASKING).removeprefix("--model="))
    assert (status, out) == (3, "")
    assert "Which ␛[2Jcolour?\n  1. red\n  2. blue\n" in err and "--continue NUMBER" in err
    with pytest.raises(ConfigurationError, match="A question waits"):
        run(approve=True)
    status, _, err = run()
    assert status == 3 and "2. blue" in err
    status, _, err = run("2")
    assert status == 3 and "Answered: blue" in err and "Where?" in err and "NUMBER" not in err
    assert run("/door")[0] == 3
    assert run(deny="Later.")[:2] == (0, "blue | /door | The user declined to answer. Later.\n")
