import pytest
from click.testing import CliRunner

from greenroom.tui.cli import main
from tests.support.command import COMMAND, scripted
from tests.support.provider import Fault, Provider
from tests.support.terminal import Terminal

KEY = "sk-a-key-for-the-doctor-0123456789"


def doctor(root, *flags, status):
    done = CliRunner().invoke(main, ["doctor", "-C", str(root), *flags], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return " ".join(done.output.split())


def test_a_sound_set_up_costs_one_tiny_request_with_nothing_of_the_projects(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / "AGENTS.md").write_text("Private rules")
    with Provider(["OK"]) as provider:
        report = doctor(tmp_path, "--model", "openai/gpt-4o", "--api-base", provider.url, status=0)
    assert all(
        f"ok {subject} " in report for subject in ("settings", "folders", "undo", "scripts", "sandbox")
    )
    assert "Follows AGENTS.md" in report and "openai/gpt-4o answers" in report and KEY not in report
    [request] = provider.requests + provider.other_requests
    assert request.messages == [{"role": "user", "content": "Say OK."}]
    assert 16 in (request.body.get("max_tokens"), request.body.get("max_completion_tokens"))


@pytest.mark.parametrize(
    ("fault", "words"), [(Fault(401, KEY), "Check OPENAI_API_KEY"), (Fault(500), "failed to reply")]
)
def test_a_model_that_fails_is_broken_and_is_asked_only_once(tmp_path, monkeypatch, fault, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Provider(then=fault) as provider:
        report = doctor(tmp_path, "--model", "openai/mock", "--api-base", provider.url, status=1)
    assert "broken model" in report and words in report and KEY not in report
    assert len(provider.requests) == 1


def test_no_model_is_broken_and_says_how_to_get_one(tmp_path):
    assert "broken model None is set. Run `greenroom`" in doctor(tmp_path, status=1)


def test_broken_settings_are_named_and_the_rest_is_still_checked(tmp_path, greenroom_home):
    (greenroom_home / "settings.toml").write_text('modle = "x"')
    report = doctor(tmp_path, status=1)
    assert "broken settings" in report and "Did you mean 'mode" in report and "ok sandbox" in report


def test_a_data_folder_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GREENROOM_HOME", str(tmp_path / "file" / "home"))
    report = doctor(tmp_path, scripted(tmp_path), status=1)
    assert f"broken folders Cannot write in {tmp_path}/file/home" in report and "GREENROOM_HOME" in report


def test_what_works_but_poorly_is_a_warning(tmp_path, greenroom_home):
    (greenroom_home / "settings.toml").write_text('sandbox = "off"\ntheme = "nope"')
    (tmp_path / ".greenroom/skills/bad").mkdir(parents=True)
    (tmp_path / ".greenroom/skills/bad/SKILL.md").write_text("No front matter")
    (tmp_path / ".greenroom/settings.toml").write_text('allow = ["make"]')
    report = doctor(tmp_path, scripted(tmp_path), status=0)
    for words in ("warning sandbox", "'nope'", "`greenroom trust`", "bad/SKILL.md", "warning terminal"):
        assert words in report


@pytest.mark.parametrize(
    ("term", "size", "words", "status"),
    [("xterm-256color", (100, 20), "Enlarge it to 80x24", 0), ("dumb", (100, 40), "TERM=dumb", 1)],
)
def test_the_terminal_is_judged_as_it_is(tmp_path, term, size, words, status):
    command = [*COMMAND, "doctor", scripted(tmp_path)]
    with Terminal(command, cwd=tmp_path, env={"TERM": term}, size=size) as terminal:
        assert terminal.wait_exit() == status
        assert words in terminal.text
