import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.policy import Policy
from tests.support.files import ProjectTools, put, tree


@pytest.fixture
def outside(tmp_path, project):
    put(tmp_path, {"outside/private": "hidden words\n", "root-twin/private": "hidden words\n"})
    for name, target in {
        "file": "../outside/private",
        "folder": "../outside",
        "dangling": "../outside/new",
    }.items():
        (project.root / name).symlink_to(target)
    return tmp_path / "outside"


async def test_no_tool_leaves_the_root(project, outside):
    before = tree(outside)
    project.put({"mine": "a"})
    ways = ["../outside/private", str(outside / "private"), "file", "folder/private", "dangling", "~/x"]
    for path in [*ways, "../root-twin/private", "missing/../../outside/private"]:
        for call in (
            project.read_file(path),
            project.write_file(path, "x"),
            project.edit_file(path, "hidden", "x"),
            project.grep("hidden", path),
            project.glob("*", path),
            project.outline(path),
        ):
            with pytest.raises(PermissionError, match="outside the workspace"):
                await call
    for call in (
        project.move_file("mine", "folder/new"),
        project.move_file("folder/private", "got"),
        project.delete_file("folder/private"),
        project.glob("../*/*"),
        project.glob("{a,..}/*"),
        project.glob(f"{outside}/*"),
    ):
        with pytest.raises(PermissionError):
            await call
    assert await project.hits("hidden") == []
    assert await project.found("folder/*") == []
    await project.delete_file("file")
    await project.apply()
    assert tree(outside) == before


async def test_a_link_swapped_in_after_the_check_leads_nowhere(project, outside):
    project.put({"d/private": "hidden words\n"})
    await project.edit("d/private", "hidden", "x")
    await project.write_file("d/new", "x")
    resolved = project.changeset.resolve("d/private")
    project.sh("rm -r d && ln -s ../outside d")
    before = tree(outside)
    assert disk.load(str(project.root), resolved) is None
    assert (await project.apply()).conflicts == ("d/new", "d/private")
    assert tree(outside) == before


async def test_an_added_folder_is_only_read(tmp_path):
    put(tmp_path, {"lib/x/a.py": "def f(): ...\n"})
    lib = (tmp_path / "lib").resolve()
    with ProjectTools(tmp_path / "root", add_dirs=(lib,)) as project:
        assert await project.found("**/*.py", path="../lib") == [f"{lib}/x/a.py"]
        assert await project.hits("def", path=str(lib)) == [(f"{lib}/x/a.py", 1)]
        with pytest.raises(PermissionError, match="reading only"):
            await project.edit(f"{lib}/x/a.py", "f()", "g()")


async def test_credentials_and_own_data_inside_the_root_are_hidden(home, monkeypatch):
    monkeypatch.setenv("GREENROOM_HOME", str(home / "data"))
    put(home, {".ssh/config": "word", ".config/gh/hosts": "word", "data/log": "word", "notes": "word"})
    with ProjectTools(home) as project:
        assert await project.hits("word") == [("notes", 1)]
        assert [child.name for child in project.files.index.children("")] == [
            ".config",
            ".gitconfig",
            "notes",
        ]
        for call in (
            project.read_file(".ssh/config"),
            project.write_file("data/x", ""),
            project.glob("*", ".SSH"),
        ):
            with pytest.raises(PermissionError, match="credentials"):
                await call


_path = st.lists(
    st.sampled_from(["a", "b", "c", "d", "..", "..", ".", "root", "out"]), min_size=1, max_size=5
)


@given(st.dictionaries(st.sampled_from(["a", "b", "d/c"]), _path, max_size=3), st.lists(_path, max_size=10))
def test_no_path_resolves_outside_the_root(links, paths):
    with tempfile.TemporaryDirectory() as top:
        root = Path(top, "root").resolve()
        put(root.parent, {"root/d/f": "", "out/a": ""})
        for name, target in links.items():
            (root / name).symlink_to("/".join(target))
        resolver = Paths(Policy(root=root))
        for path in map("/".join, paths):
            real = Path(os.path.realpath(root / path))
            try:
                resolved = resolver.resolve(path)
            except PermissionError:
                assert not real.is_relative_to(root)
            except OSError as error:
                assert "loop" in str(error)
            else:
                assert root / resolved == real
                assert real.is_relative_to(root)
