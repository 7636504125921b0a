from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.text.passages import PASSAGE_CHARACTERS, passages


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["word ", "x" * 300, "\n", "\n\n", "End. ", "文。", " " * 900]), max_size=60).map("".join)
)
def test_passages_are_bounded_and_lose_nothing_but_space(text):
    parts = passages(text)
    assert parts
    assert max(map(len, parts)) <= PASSAGE_CHARACTERS
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_a_passage_ends_with_a_sentence():
    for sentence in ("This is a sentence of some length. ", "これはひとつの文です。"):
        parts = passages(sentence * 200)
        assert len(parts) > 1
        assert all(part.endswith(sentence.strip()) for part in parts)
