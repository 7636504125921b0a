import pytest

from daicho.text.languages import ENGLISH, can_read
from daicho.text.tokens import telling_terms, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [("running", "ran"), ("ＡＢＣ１２", "abc12"), ("ｶﾀｶﾅ", "カタカナ"), ("Ana’s", "ana"), ("Zürich", "zurich")],
)
def test_forms_of_one_word_give_the_same_terms(one, other):
    assert terms(one) == terms(other)


def test_versions_and_addresses_stay_whole():
    assert terms("10.0.0.5, 2.3.1.") == ["10.0.0.5", "2.3.1"]


def test_words_of_other_scripts_stay_whole():
    assert terms("Привет हिन्दी", stem=False) == ["привет", "हिन्दी"]


def test_grammar_is_not_telling_unless_it_is_written_as_a_name():
    assert telling_terms(terms("it may be that we will")) == set()
    assert telling_terms(terms("Will of IT in May")) == {"Will", "IT", "May"}
    assert telling_terms(terms("猫の写真です")) == {"猫", "写真"}


def test_a_model_reads_only_the_scripts_of_its_languages():
    assert can_read(ENGLISH, "A café in Zürich")
    assert not can_read(ENGLISH, "CIの締め日")
    assert can_read(frozenset({"en", "ja"}), "CIの締め日")
    assert not can_read(frozenset({"ja"}), "Привет")
