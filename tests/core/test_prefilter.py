from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.text.prefilter import literal, prefilter_for_none

PARTS = st.one_of(
    st.text(max_size=5).map(str.encode), st.sampled_from([b"a.b", "é|".encode(), b"\xff", b"\xc3"])
)


@given(st.lists(PARTS, max_size=4).map(b"".join))
def test_only_valid_text_without_the_values_passes(data):
    text = data.decode(errors="ignore")
    expected = text.encode() == data and "a.b" not in text and "é|" not in text
    assert prefilter_for_none(map(literal, ["a.b", "é|"]))(data) == expected
