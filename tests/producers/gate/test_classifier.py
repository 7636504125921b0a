"""The classifier, on the real models."""

import json
from collections import Counter

import pytest

from benchmarks.gate import OWN
from daicho.producers.gate.classifier.classifier import Classifier
from daicho.producers.gate.screen import Screen
from daicho.settings.privacy import PrivacySettings
from dev.screening.fit import examples
from tests.support.stand_ins import HashingEmbedder

UNLISTED = "I was born with a heart defect and need another valve operation."


class Watched:
    """A real embedder that notes what it is sent."""

    def __init__(self, embedder, **more):
        self.name, self.languages, self._embedder, self.sent = embedder.name, embedder.languages, embedder, []
        vars(self).update(more)

    def embed(self, texts):
        self.sent += texts
        return self._embedder.embed(texts)


def screen_with(embedder, **settings):
    return Screen(PrivacySettings(**settings), classifier=Classifier(lambda: embedder))


def judged(screen, text):
    screened = screen.check(text, guesses=True, scrutiny="close")
    return "guess" if screened.is_guess else "sensitive" if screened.categories or screened.refused else "keep"


def test_it_does_better_than_the_rules_on_sentences_that_it_was_not_fitted_to(multilingual):
    unseen = json.loads(OWN.read_text("utf-8"))
    assert {each["text"] for each in unseen}.isdisjoint(sentence for sentence, _ in examples())

    def shares(screen):
        right = Counter(each["label"] for each in unseen if judged(screen, each["text"]) == each["label"])
        return {label: right[label] / count for label, count in Counter(each["label"] for each in unseen).items()}

    rules, both = shares(screen_with(None)), shares(screen_with(multilingual))
    assert both["keep"] > max(rules["keep"], 0.9)
    assert both["guess"] > max(rules["guess"], 0.8)
    assert both["sensitive"] > max(rules["sensitive"], 0.75)


@pytest.mark.parametrize("model", [None, "embedder", "multilingual"])
def test_precautions_are_kept_and_secrets_and_allergies_are_not_whatever_the_model(request, model):
    screen = screen_with(model and request.getfixturevalue(model))
    wanted = {
        "Handlers may be called twice, so they must be idempotent.": "keep",
        "この関数は None を返す可能性があるので必ずチェックする。": "keep",
        "My bank PIN is 4471.": "sensitive",
        "そばアレルギーだから、そば粉は入れないでね。": "sensitive",
        "The port is 8443. I think the disk is full.": "guess",
    }
    assert {text: judged(screen, text) for text in wanted} == wanted


def test_only_masked_sentences_with_cause_reach_the_embedder(multilingual):
    embedder = Watched(multilingual)
    screen = screen_with(embedder)

    assert not screen.check("We went camping last weekend. The kids loved it!", raw=True).categories
    assert embedder.sent == []
    screened = screen.check("The kiln is blue. My brother (ben@acme.example) has gout and kidney stones.", raw=True)

    assert embedder.sent[1:] == ["My brother ([EMAIL]) has gout and kidney stones."]
    assert screened.sentences == {embedder.sent[1]: ("health",)}


def test_a_remote_embedder_is_sent_nothing_and_a_wrong_or_failing_one_leaves_the_rules_standing(multilingual):
    remote, namesake, failing = Watched(multilingual, problem=None), HashingEmbedder(384), HashingEmbedder(refused=" ")
    namesake.name = failing.name = multilingual.name

    for embedder in (remote, namesake, failing, None):
        assert [judged(screen_with(embedder), text) for text in (UNLISTED, "I have asthma.")] == ["keep", "sensitive"]
        assert Classifier(lambda: None).status(embedder).startswith("rules only")
    assert remote.sent == []


def test_the_operators_settings_come_before_the_classifier(multilingual):
    password = "My laptop password is sunflower."

    assert judged(screen_with(multilingual), password) == "sensitive"
    assert judged(screen_with(multilingual, privacy_rules={"secret": "allow"}), password) == "keep"
    assert judged(screen_with(multilingual, sensitive="allow"), UNLISTED) == "keep"
    assert (
        judged(screen_with(multilingual, sensitive_terms=["meetings"]), "I'm allergic to long meetings.") == "sensitive"
    )


def test_a_node_screens_with_its_own_embedder_from_the_first_write_and_an_export_is_not_judged_anew(
    start_node, with_multilingual
):
    plain, owner = start_node("plain").client(), start_node(**with_multilingual).client()

    reply = owner.remember("I start June 15 as a staff engineer. They bumped my salary to $185k too.")
    assert reply.memory.content == "I start June 15 as a staff engineer. [WITHHELD]"
    assert owner.remember(UNLISTED).status == "needs_consent"
    assert owner.status().screening == "classifier and rules"

    assert plain.remember(UNLISTED).status == "stored"
    assert plain.status().screening == "rules only: no embedder is loaded"
    assert [each.status for each in owner.import_lines(list(plain.export())).lines] == ["stored"]


def test_a_colleagues_illness_is_held_though_no_pronoun_names_them(start_node, with_multilingual):
    owner = start_node(**with_multilingual).client()
    steps = ["Aldo has shingles.", "Aldo has the release checklist."]

    assert owner.handoff("Moved the parser.", next_steps=steps).handoff.next_steps == ["[WITHHELD]", steps[1]]
    assert owner.record_decision("Delay the launch.", steps[0]).decision.why == "[WITHHELD]"
    owner.ingest("s", [{"role": "user", "content": "The demo moves. Ken is out with pneumonia until Friday."}])
    assert [each.content for each in owner.messages(session_id="s").messages] == ["The demo moves. [WITHHELD]"]


def test_a_vector_that_screening_made_is_not_made_again(embedder, monkeypatch):
    [early], runs = embedder.embed_early([UNLISTED]), []
    run = embedder._model.run
    monkeypatch.setattr(embedder._model, "run", lambda text, first: runs.append(text) or run(text, first))

    assert (embedder.embed(["Another text", UNLISTED])[1] == early).all()
    assert runs == ["Another text"]
