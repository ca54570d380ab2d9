import pytest

from tests.support.agents import bash, script
from tests.support.command import greenroom, scripted


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "a.txt").write_text("old\n")
    command = "echo new > a.txt; echo kept > kept.txt; mkdir d; echo made > d/made.txt"
    greenroom(
        "run", scripted(tmp_path, script(bash(command)), "Done."), "--allow=echo", "go", cwd=root, status=3
    )
    greenroom("run", "--continue", "--approve", cwd=root)
    return root


def test_what_undo_replaced_is_listed_and_restored_from_any_session(root, tmp_path):
    assert "has removed or overwritten no file" in greenroom("restore", cwd=root).stderr
    assert greenroom("undo", "--dry-run", cwd=root).stdout.startswith("Would take back: go\n")
    greenroom("undo", "--leave-out", "./kept.txt", cwd=root)
    assert {path.name: path.read_text() for path in root.iterdir()} == {
        "a.txt": "old\n",
        "kept.txt": "kept\n",
    }
    greenroom("run", scripted(tmp_path, "Hello."), "a new session", cwd=root)

    listed = greenroom("restore", cwd=root).stdout.splitlines()
    assert [line.split()[-1] for line in listed] == ["a.txt", "d/made.txt"]
    assert greenroom("restore", root / "d", cwd=root).stdout == "Restored d/made.txt.\n"
    greenroom("restore", "a.txt", cwd=root)
    assert ((root / "a.txt").read_text(), (root / "d/made.txt").read_text()) == ("new\n", "made\n")
    greenroom("restore", "--number", 1, cwd=root)
    assert (root / "a.txt").read_text() == "old\n"
    assert "Did you mean 'a.txt'" in greenroom("restore", "a.text", cwd=root, status=1).stderr
    assert "no version 9" in greenroom("restore", "--number", 9, cwd=root, status=1).stderr
