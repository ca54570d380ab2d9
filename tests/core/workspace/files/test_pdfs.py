import pytest

from tests.support.files import SECRET

_LOCK = f"/Encrypt <</Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}>>> /ID [<00> <00>]"


def pdf(*pages, trailer=""):
    """A PDF with these lines on each page. It has no cross-reference table, which readers rebuild."""
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    font = "<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>"
    objects = ["<</Type /Catalog /Pages 2 0 R>>", f"<</Type /Pages /Kids [{kids}] /Count {len(pages)}>>"]
    for lines in pages:
        drawn = "BT /F 12 Tf 14 TL 50 700 Td " + "".join(f"({line}) ' " for line in lines) + "ET"
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources {font} {contents}>>")
        objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n%\0\n{body}trailer\n<</Root 1 0 R {trailer}>>\n%%EOF\n"


async def test_a_pdf_reads_as_masked_lines_with_its_pages_marked(project):
    project.put({"spec": pdf(["A well-", "known title", f"key {SECRET}"], [], ["The end"])})
    result = await project.read_file("spec")
    assert [line.partition("\t")[2] for line in result["content"].split("\n")] == [
        "[page 1 of 3]",
        "A well-",
        "known title",
        "key [masked:secret]",
        "[page 2 of 3]",
        "[page 3 of 3]",
        "The end",
    ]
    assert result["note"] == "Pages with no text, blank or scanned: 2."
    assert (await project.read_file("spec", offset=7))["content"] == "     7\tThe end"
    with pytest.raises(ValueError, match="without 'raw'"):
        await project.text("spec")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (pdf([], []), "2 pages with no text. It is probably scanned"),
        (pdf(["a"], trailer=_LOCK), "an encrypted PDF"),
        (pdf(["a"])[:60], "a damaged PDF"),
        ("\0" * 100, "a damaged PDF"),
    ],
    ids=["scanned", "encrypted", "cut short", "zeroed"],
)
async def test_a_pdf_that_gives_no_text_says_why(project, content, said):
    project.put({"a.pdf": content})
    with pytest.raises(ValueError, match=said):
        await project.read_file("a.pdf")


async def test_a_damaged_page_does_not_cost_the_others(project):
    project.put({"a.pdf": pdf(["one"], ["two"]).replace("5 0 R]", "99 0 R]")})
    result = await project.read_file("a.pdf")
    assert "one" in result["content"] and result["note"] == "Damaged pages: 2."


async def test_a_pointer_to_a_pdf_is_text(project):
    project.put({"a.pdf": "version https://git-lfs.github.com/spec/v1\n"})
    assert "git-lfs" in (await project.read_file("a.pdf"))["content"]
