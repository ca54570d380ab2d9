import random

import pytest

from greenroom.core.workspace.changes.hunks import without_hunks
from greenroom.core.workspace.changes.records import describe
from greenroom.core.workspace.fs.disk import Version

MODE = 0o100644


def leaving_out(hunks, before, after, mask=str):
    versions = Version(MODE, before), Version(MODE, after)
    return without_hunks(describe("f", *versions, mask, private=False), hunks, *versions, mask).data


def test_exactly_the_chosen_hunks_are_left_out_and_no_other_byte_changes():
    chance = random.Random(1)
    for _ in range(200):
        endings = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
        codec = chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        last_ending = chance.choice(["", endings[0]])
        before, after, wanted, left_out = "", "", "", []
        for hunk in range(chance.randint(1, 4)):
            old, new = (
                "".join(f"{side} é{hunk}.{n}{chance.choice(endings)}" for n in range(count))
                for side, count in zip(("old", "new"), chance.sample(range(4), 2), strict=True)
            )
            same = "".join(f"same\f{hunk}.{n}{endings[n % len(endings)]}" for n in range(8))
            if chance.random() < 0.5:
                left_out.append(hunk)
            before += old + same
            after += new + same
            wanted += (old if hunk in left_out else new) + same
        before, after, wanted = (f"{text}end{last_ending}".encode(codec) for text in (before, after, wanted))
        assert leaving_out(left_out, before, after) == wanted


MIDDLE = b"".join(b"%d\n" % number for number in range(9))


def test_the_end_of_a_file_and_a_masked_secret_come_back_as_they_were():
    before, after = b"a\n" + MIDDLE + b"key=s3cret", b"b\n" + MIDDLE + b"token=s3cret\n"
    kept = leaving_out([1], before, after, lambda text: text.replace("s3cret", "***"))
    assert kept == b"b\n" + MIDDLE + b"key=s3cret"


def test_it_refuses_where_a_mask_hides_how_many_lines_there_are():
    before, after = (b"KEY\nKEY\n" + line + MIDDLE + line for line in (b"a\n", b"b\n"))
    with pytest.raises(ValueError, match="cannot be told apart"):
        leaving_out([1], before, after, lambda text: text.replace("KEY\nKEY", "***"))
