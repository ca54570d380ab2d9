"""`--image` with `greenroom run`."""

import json

from tests.support.command import greenroom, scripted
from tests.support.pictures import png


def test_json_and_exports_name_a_picture_without_its_bytes(tmp_path):
    (tmp_path / "a.png").write_bytes(png("red"))
    (tmp_path / "b.png").write_bytes(png("blue"))
    flags = ["--json", "--image", "a.png", "--image", "b.png", scripted(tmp_path, "Seen.")]
    printed = greenroom("run", *flags, "look", cwd=tmp_path).stdout
    [message] = [event for event in map(json.loads, printed.splitlines()) if event["type"] == "user_message"]
    assert [(each["name"], each["width"]) for each in message["pictures"]] == [("a.png", 40), ("b.png", 40)]
    greenroom("export", "-o", "session.md", cwd=tmp_path)
    exported = (tmp_path / "session.md").read_text()
    assert "Picture: b.png (40×30)" in exported and "iVBOR" not in printed + exported


def test_a_file_that_is_no_picture_is_refused_before_the_run(tmp_path):
    (tmp_path / "a.png").write_text("words")
    refused = greenroom("run", "--image", "a.png", scripted(tmp_path), "look", cwd=tmp_path, status=2)
    assert "a.png is not a picture" in refused.stderr
    assert (
        "goes with a TASK"
        in greenroom("run", "-C.", "--continue", "--image=a.png", cwd=tmp_path, status=2).stderr
    )
