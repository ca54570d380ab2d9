import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.files import SECRET, ProjectTools

_STYLES = [
    {"indent": 1, "ensure_ascii": False},
    {"indent": "\t", "ensure_ascii": True},
    {"separators": (",", ":"), "ensure_ascii": False},
    {"ensure_ascii": True},
]
_OUTPUTS = [
    {"output_type": "stream", "name": "stdout", "text": ["\x1b[1mtotal\x1b[0m 3\n"]},
    {"output_type": "display_data", "data": {"image/png": "iVBOR" * 900, "text/plain": ["<Figure>"]}},
    {"output_type": "error", "ename": "KeyError", "evalue": "'a'", "traceback": ["long"]},
]


def cell(source, kind="code", outputs=()):
    made = {"cell_type": kind, "metadata": {}, "source": source.splitlines(keepends=True)}
    if kind == "code":
        made |= {"execution_count": None, "outputs": list(outputs)}
    return made


def notebook(*cells, style=_STYLES[0]):
    root = {"cells": cells, "metadata": {"title": "é"}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(root, sort_keys=True, **style) + "\n"


_SALES = notebook(cell("# Sales", "markdown"), cell('total = add("a")\n\nprint(total)', outputs=_OUTPUTS))


async def test_a_notebook_reads_as_cells_numbered_as_grep_numbers_them(project):
    project.put({"a.ipynb": _SALES})
    (_, title), (_, add), (_, last) = await project.hits(r"Sales|add\(|print")
    assert (await project.read_file("a.ipynb"))["content"].split("\n") == [
        "[cell 1: markdown]",
        f"{title:>6}\t# Sales",
        "[cell 2: code]",
        f'{add:>6}\ttotal = add("a")',
        f"{add + 1:>6}\t",
        f"{last:>6}\tprint(total)",
        "[output]",
        "total 3",
        "<Figure> (image/png)",
        "KeyError: 'a'",
    ]
    window = await project.read_file("a.ipynb", last, 1)
    assert window["content"].startswith(f"[cell 2: code]\n{last:>6}\tprint(total)\n[output]")
    assert await project.text("a.ipynb") == _SALES


async def test_long_outputs_and_inline_pictures_are_cut_after_masking(project):
    output = {"output_type": "stream", "text": "x" * 290 + f" {SECRET} " + "y" * 5000}
    picture = cell(f"![](data:image/png;base64,{'iVBOR' * 900})", "markdown")
    project.put({"a.ipynb": notebook(picture, cell(f'key = "{SECRET}"', outputs=[output]))})
    content = (await project.read_file("a.ipynb"))["content"]
    assert len(content) < 800 and "characters cut" in content
    assert SECRET[:6] not in content and "iVBOR" not in content


@pytest.mark.parametrize("text", ['{"cells": [', '{"worksheets": []}', '{"cells": [{"source": 1}]}', "[]"])
async def test_what_is_no_notebook_reads_as_text(project, text):
    project.put({"a.ipynb": text})
    assert (await project.read_file("a.ipynb"))["content"] == f"     1\t{text}"


_TEXT = st.text('a "\\\n\té😀', max_size=8)


@settings(max_examples=40)
@given(_TEXT, _TEXT, _TEXT, st.sampled_from(_STYLES), st.sampled_from(["\n", "\r\n"]))
async def test_an_edit_writes_what_the_notebooks_own_writer_would(
    tmp_path_factory, left, new, right, style, ending
):
    def file(middle):
        cells = cell("first"), cell(f"x{left}{middle}{right}", outputs=_OUTPUTS), cell("")
        return notebook(*cells, style=style).replace("\n", ending)

    with ProjectTools(tmp_path_factory.mktemp("root")) as project:
        project.put({"a.ipynb": file('<"old"\n>')})
        assert await project.edit_file("a.ipynb", '<"old"\n>', new) == {"path": "a.ipynb", "replacements": 1}
        assert await project.text("a.ipynb") == file(new)


async def test_the_diff_holds_only_the_line_that_changed(project):
    project.put({"a.ipynb": _SALES.replace("print", r"\u0070rint")})
    await project.edit_file("a.ipynb", 'add("a")', 'add("b")')
    (change,) = (await project.apply()).files
    assert (change.added, change.removed) == (1, 1)


async def test_a_source_that_is_one_string_stays_one(project):
    project.put({"a.ipynb": notebook(cell("") | {"source": "a\nb"})})
    await project.edit_file("a.ipynb", "a\nb", "a\nc\n")
    assert await project.text("a.ipynb") == notebook(cell("") | {"source": "a\nc\n"})


@pytest.mark.parametrize("style", _STYLES)
async def test_cells_are_added_and_removed(project, style):
    project.put({"a.ipynb": notebook(cell("one"), cell("two"), style=style)})
    added = "one\n[new cell: markdown]\n# É\ntext\n[new cell: code]\nthree"
    await project.edit_file("a.ipynb", edits=[["one", added], ["two", ""]])
    wanted = notebook(cell("one"), cell("# É\ntext", "markdown"), cell("three"), style=style)
    assert await project.text("a.ipynb") == wanted


async def test_a_new_cell_has_an_id_where_the_others_have(project):
    project.put({"a.ipynb": notebook(cell("one") | {"id": "a"})})
    await project.edit_file("a.ipynb", "one", "one\n[new cell: code]")
    assert len({each["id"] for each in json.loads(await project.text("a.ipynb"))["cells"]}) == 2


@pytest.mark.parametrize(
    ("old", "new"), [(r'"total = add(\"a\")\n",', r'"b\n",'), ('"nbformat_minor": 4', '"nbformat_minor": 2')]
)
async def test_an_edit_that_quotes_the_json_changes_the_json(project, old, new):
    project.put({"a.ipynb": _SALES})
    await project.edit_file("a.ipynb", old, new)
    assert await project.text("a.ipynb") == _SALES.replace(old, new)


async def test_replacing_everywhere_leaves_outputs_and_converts_only_the_files_endings(project):
    project.put({"a.ipynb": _SALES})
    assert (await project.edit("a.ipynb", "total", "sum", replace_all=True))["replacements"] == 2
    await project.edit_file("a.ipynb", "\n", "\r\n", replace_all=True)
    wanted = _SALES.replace("total =", "sum =").replace("(total)", "(sum)").replace("\n", "\r\n")
    assert await project.text("a.ipynb") == wanted


async def test_a_miss_is_explained_by_the_source_at_its_line(project):
    project.put({"a.ipynb": _SALES})
    ((_, line),) = await project.hits(r"add\(")
    with pytest.raises(ValueError, match=rf'{line}\ttotal = add\("a"\)'):
        await project.edit_file("a.ipynb", "total = add('a')", "x")
    with pytest.raises(ValueError, match=f"2 places, at lines {line}, {line + 2}"):
        await project.edit_file("a.ipynb", "total", "x")
    with pytest.raises(ValueError, match="within one cell"):
        await project.edit_file("a.ipynb", "# Sales\ntotal", "x")


async def test_a_secret_in_a_cell_is_kept_and_cannot_be_guessed(project):
    project.put({"a.ipynb": notebook(cell(f'key = "{SECRET}"'))})
    with pytest.raises(ValueError, match="not found") as error:
        await project.edit_file("a.ipynb", f'key = "{SECRET[:3]}', "x")
    assert SECRET[:6] not in str(error.value)
    await project.edit_file("a.ipynb", "key", "token")
    await project.apply()
    assert project.data("a.ipynb").decode() == notebook(cell(f'token = "{SECRET}"'))
