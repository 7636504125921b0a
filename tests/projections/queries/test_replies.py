"""A short reply is recalled with the turn that it answers."""

import pytest


def told(node, *turns):
    client = node.client()
    messages = [{"role": "user", "name": name, "content": content} for name, content in turns]
    client.ingest("s", messages)
    node.settle()
    return client


def hit(client, query):
    return next(each for each in client.recall(query, kind="message").hits if query in each.content)


@pytest.mark.parametrize(
    ("question", "answer", "word"),
    [("Which hotel did you book?", "The Okura.", "Okura"), ("どのホテルにした？", "オークラにした。", "オークラ")],
)
def test_an_answer_comes_with_its_question_until_that_is_forgotten(node, question, answer, word):
    client = told(node, ("Ana", question), ("Ben", "hmm"), ("Ben", answer))
    assert f"Ben: {answer}\n  (in reply to Ana: {question})" in client.recall(word, limit=1).context
    client.forget(hit(client, question).id)
    assert question not in client.recall(word).model_dump_json()


def test_a_long_turn_is_quoted_by_its_end_and_a_statement_that_stands_alone_by_nothing(node):
    alone = "The kiln in the garage reaches cone six in about nine hours, if the door is properly sealed."
    client = told(node, ("Ana", "Lovely day. " * 200 + "Tea or coffee?"), ("Ben", "Oolong."), ("Ana", alone))
    assert hit(client, "Oolong").replies_to == "Ana: Lovely day. Lovely day. Tea or coffee?"
    assert hit(client, "kiln").replies_to is None


def test_a_forgotten_fact_is_not_quoted(node):
    client = told(node, ("Ana", "Staging listens on port 8443. Shall we have lunch?"), ("Ben", "Ramen."))
    client.forget(client.remember("Staging listens on port 8443.").memory.id)
    assert hit(client, "Ramen").replies_to == "Ana: Shall we have lunch?"
