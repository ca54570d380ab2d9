"""grep masks only the text that may match, and must find just what a search of the whole masked text would."""

import random
import re
import threading

import pytest

from greenroom.core.secrets.masks import Masks
from greenroom.core.workspace.search import matcher
from greenroom.core.workspace.search.corpus import Corpus
from greenroom.core.workspace.search.grep import Grep, GrepQuery

TOKEN = "ghp_" + "Zq8x3Kd9Lm2Vb7Nc4Rt6Yw1Hs5Jf0Pg3Ue8A"
LINES = [
    "def get_size(self):",
    f"def load(token='{TOKEN}', size=3):",
    f"use {TOKEN}",
    "url = postgres://app:Zq8x3Kd9Lm@db.internal/size",
    "SHOP_DB_PASSWORD=Zq8x3Kd9Lm2V size",
    "shop_db_password=Zq8x3Kd9Lm2V size",
    "Shop_Token: Zq8x3Kd9Lm2Vb7Nc4Rt6",
    "Authorization: Bearer Zq8x3Kd9Lm2Vb7Nc4Rt6",
    "plain",
]
PARTS = [
    *"def size use SHOP shop HOP_D PASS TOKEN masked Zq8 ghp_ app @db = : ' $ ^ | . .* .* .* .+".split(),
    *r"\[ \] \w+ \W \b [A-Z]{4} [^=]* (?i:shop) (?i:=.*shop) (use.*|def.*size) (?=.*size) (?!Z)".split(),
    " ",
]


@pytest.mark.parametrize("allowed", [0, 10**6], ids=["whole files", "blocks"])
def test_grep_finds_what_the_masked_text_holds(allowed, monkeypatch):
    monkeypatch.setattr(matcher, "_NEEDLESS_BLOCKS_ALLOWED", allowed)
    monkeypatch.setattr(matcher, "_BLOCK_SIZE", 0)
    masks = Masks({})
    corpus = Corpus("/", masks, 0)
    text = "\n".join(LINES)
    masked = masks.mask(text).split("\n")
    assert sum("[masked:" in line for line in masked) >= 5
    chance = random.Random(allowed)
    patterns = ["=.*SHOP", "=.*shop", "SHOP.*HOP_D", ":.*Shop", "def .*size", "use .*TOKEN.$"]
    patterns += ["".join(chance.choices(PARTS, k=chance.randint(1, 4))) for _ in range(400)]
    for pattern in patterns:
        for flags in (re.NOFLAG, re.IGNORECASE):
            grep = Grep(GrepQuery(pattern, bool(flags), 100), corpus, threading.Event())
            found = [line for _, lines in grep.search_texts([("f", text.encode())]) for line in lines]
            expected = [line for line in enumerate(masked, 1) if re.search(pattern, line[1], flags)]
            assert found == expected, (pattern, flags)


@pytest.mark.parametrize("pattern", ["def .*size", "class .*Error|def .*size", r"(def .*)size\b"])
def test_a_wildcard_does_not_make_every_file_worth_masking(pattern):
    may_match = matcher.Matcher(pattern, False).may_match_once_masked
    assert may_match(b"def get_size():") and not may_match(b"class A:\n    size = 1\n")
