"""What has been corrected, superseded or forgotten does not come back through a message that says it."""

import pytest

TALKS = {
    "quoted": ("Remember that staging listens on 8443.", "Got it: staging listens on 8443.", "staging port"),
    "reworded": ("Remember that staging listens on 8443.", "Noted, I'll use port 8443 for staging.", "staging 8443"),
    "japanese": (
        "ステージングのポートは8443です。覚えておいて。",
        "了解しました。ステージングのポートは8443ですね。",
        "ステージングのポート",
    ),
}


def told(node, *turns, session="chat"):
    owner = node.client()
    roles = ("user", "assistant")
    owner.ingest(session, [{"role": roles[n % 2], "content": text} for n, text in enumerate(turns)])
    node.settle()
    return owner


def memory_with(owner, word):
    return next(each for each in owner.list().memories if word in each.content)


@pytest.mark.parametrize("talk", TALKS)
def test_an_echo_goes_with_its_memory_however_that_ends_and_comes_back_with_it(node, talk):
    *turns, query = TALKS[talk]
    owner = told(node, *turns)
    memory = memory_with(owner, "8443")

    def recalls_it():
        return turns[1] in (context := owner.recall(query).context), "8443" in context

    assert recalls_it() == (True, True)
    owner.forget(memory.id)
    assert recalls_it() == (False, False)
    owner.restore(memory.id)
    assert recalls_it() == (True, True)
    owner.update(memory.id, content=memory.content.replace("8443", "9443"))
    assert recalls_it() == (False, False)
    owner.remember(memory.content.replace("8443", "7443"), supersedes=[memory.id])
    assert recalls_it() == (False, False)


def test_the_other_sentences_of_a_message_are_still_found(node):
    owner = told(node, "The invoice is INV-5521. I prefer short answers.")

    owner.forget(memory_with(owner, "short").id)

    assert "INV-5521" in owner.recall("invoice").context
    assert "short" not in owner.recall("invoice short answers").context


def test_a_copy_in_another_session_is_hidden_and_a_sentence_that_only_looks_alike_is_not(node):
    owner = node.client()
    id = owner.remember("The quota is 8 cores.").memory.id
    others = ["The quota is 80 cores.", "The quota is not 8 cores."]
    owner.ingest("chat", [{"role": "assistant", "content": each} for each in ["So the quota is 8 cores.", *others]])

    owner.forget(id)

    assert sorted(hit.content for hit in owner.recall("quota cores").hits) == others


def test_a_reply_that_repeats_only_the_names_is_an_echo_and_its_question_stays(node):
    owner = told(
        node, "My dog is called Biscuit and he's a beagle.", "Biscuit the beagle, how sweet! Which park is near?"
    )

    owner.forget(memory_with(owner, "Biscuit").id)

    assert [hit.content for hit in owner.recall("Biscuit park").hits] == ["Which park is near?"]


@pytest.mark.parametrize(
    ("said", "echo", "other", "word"),
    [
        ("My favourite editor is Helix.", "Helix is a great choice!", "In Helix, press space.", "Helix"),
        ("I'm vegetarian and my sister Ana lives in Porto.", "So you're vegetarian.", "Trams are slow.", "vegetarian"),
        ("I'm vegetarian and my sister Ana lives in Porto.", "So Ana is in Porto.", "Trams are slow.", "Ana"),
        ("私の好きなエディタはHelixです。", "Helixはいいですね。", "設定画面を見ましょう。", "Helix"),
    ],
)
def test_a_reply_that_echoes_a_part_or_remarks_on_a_name_goes_too(node, said, echo, other, word):
    owner = told(node, said, f"{echo} {other}")
    memory = memory_with(owner, word)
    assert echo in owner.recall(echo).context

    assert echo in [each.sentence for each in owner.erase(memory.id, dry_run=True).items]
    owner.forget(memory.id)

    assert [hit.content for hit in owner.recall(f"{echo} {other}").hits] == [other]
