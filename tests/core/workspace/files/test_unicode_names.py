"""A name is one file, whether its accents are composed (NFC) or stand apart (NFD)."""

import os
import sys
from functools import partial
from unicodedata import normalize

import pytest

from greenroom.tui.sources.fuzzy_paths import Finder


@pytest.fixture(params=[("NFD", "NFC"), ("NFC", "NFD")], ids="stored as {0[0]}".format)
def forms(request):
    return [partial(normalize, form) for form in request.param]


async def test_every_tool_finds_the_file_and_none_makes_a_twin(project, forms):
    stored, typed = forms
    name = "résumés/한글 café.py"
    project.put({stored(name): "def old(): ...\n"})
    assert (await project.edit(typed(name), "old", "new"))["path"] == stored(name)
    await project.write_file(typed(f"{project.root}/{name}"), "def last(): ...\n")
    await project.write_file(typed("résumés/b"), "")
    await project.apply()
    assert await project.found() == [stored("résumés/b"), stored(name)]
    for pattern in (name, "ré*/*é.py", "**/?? caf?.py", "**/*caf[éè].py", f"{project.root}/{name}"):
        assert await project.found(typed(pattern)) == [stored(name)]
    assert await project.found(typed("한*"), path=typed("résumés")) == [stored(name)]
    for where in ({"path": name}, {"glob": "*é.py"}, {"path": "résumés", "glob": "résumés/*.py"}):
        assert await project.hits("last", **{key: typed(text) for key, text in where.items()}) == [
            (stored(name), 1)
        ]
    assert await project.hits("last", glob=typed("!*é.py")) == []
    assert (await project.outline(typed(name)))["count"] == 1
    with pytest.raises(FileExistsError):
        await project.move_file(typed("résumés/b"), typed(name))
    await project.delete_file(typed(name))
    await project.apply()
    assert os.listdir(project.root / stored("résumés")) == ["b"]


async def test_a_staged_file_gets_no_twin(project, forms):
    stored, typed = forms
    await project.write_file(stored("é/ü"), "a")
    await project.write_file(typed("é/ü"), "b")
    assert project.changeset.paths() == [stored("é/ü")]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS cannot hold both")
async def test_twins_that_exist_stay_apart(project):
    project.put({"\xe9": "composed", "e\u0301": "apart"})
    assert [await project.text(name) for name in ("\xe9", "e\u0301")] == ["composed", "apart"]


def test_completion_finds_the_name(forms):
    stored, typed = forms
    assert Finder(["a.md", stored("docs/한글.md")]).find(typed("한글"), 5) == [stored("docs/한글.md")]
