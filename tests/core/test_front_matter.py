import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.text.front_matter import split_front_matter


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("Use when: a release is due", "Use when: a release is due"),
        ("[number] [priority]", "[number] [priority]"),
        ('"Say \\"hi\\""', 'Say "hi"'),
        ('"Quoted" at the start', '"Quoted" at the start'),
        (">-\n  Two\n\n  lines", "Two lines"),
        ("Plain\n  and folded", "Plain and folded"),
        ("2024", "2024"),
    ],
)
def test_fields_are_read_as_people_write_them(written, value):
    text = f"\n---\ndescription: {written}\nmetadata:\n  name: inner\nname: outer\n---\n\nBody\n---\nMore\n"
    fields, body = split_front_matter(text)
    assert (fields["description"], fields["name"], body) == (value, "outer", "Body\n---\nMore")


@given(st.text(st.characters(categories=("L", "N", "P", "S"), include_characters=" \n"), max_size=200))
def test_what_yaml_writes_comes_back(value):
    fields, body = split_front_matter(f"---\n{yaml.safe_dump({'description': value})}---\nBody")
    assert (fields, body) == ({"description": " ".join(value.split())}, "Body")


def test_a_rule_that_is_never_closed_is_text():
    assert split_front_matter("---\nname: x\n") == ({}, "---\nname: x")
