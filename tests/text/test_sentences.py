import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.text.sentences import sentences


@pytest.mark.parametrize(
    "marked",
    [
        "It passed. |Ship it! |Really? |Yes",
        "Dr. Ito uses v1.2.3, e.g. on example.com. |It costs $3.50.",
        "We met at 9 a.m. on Monday. |It ended at 5 p.m. |Then we left.",
        'She said "Stop." |We stopped.',
        "1. Build it\n|2. Ship it\r\n\r\n|Done",
        "The quota is 80. |The limit is 90.",
        "See No. 5. |I said no. |He left.",
        "Wait... what happened? |nothing did.",
        "We chose plan B. |It worked.",
        "晴れです。|散歩しますか？|はい！|行きます",
        "彼は「行く。すぐ戻る。」と言った。|本当だ。",
        "「閉じない引用。|次の文。",
        "円周率は３．１４です．|設定.yamlを見て!|了解",
    ],
)
def test_text_is_split_where_a_reader_would_split_it(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_blank_text_has_no_sentences():
    assert sentences(" \n\t ") == []


@settings(derandomize=True, deadline=None)
@given(st.text('aB1 .!?\n。「」あ"', max_size=40))
def test_splitting_loses_nothing_but_white_space(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
