import pytest
from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from daicho.errors import Unavailable
from daicho.producers.gate.screen import Screen, Screened
from daicho.settings.privacy import PrivacySettings

BOTH = "Card 4111111111111111, desk@example.com"


def screen(judge=None, **settings):
    return Screen(PrivacySettings(**settings), judge)


class Judge:
    def __init__(self, **scores):
        self.scores = scores
        self.seen = []

    def __call__(self, text):
        self.seen.append(text)
        return self.scores


def test_a_memory_with_a_card_is_refused_and_even_the_refusal_is_masked():
    assert screen().check(BOTH) == Screened("Card [CARD], [EMAIL]", {}, ("email",), ("card",), ())


def test_a_raw_message_is_masked_instead():
    assert screen().check(BOTH, raw=True) == Screened("Card [CARD], [EMAIL]", {}, ("card", "email"), (), ())


def test_a_rule_that_the_operator_set_to_refuse_refuses_a_raw_message_too():
    assert screen(privacy_rules={"card": "refuse"}).check(BOTH, raw=True).refused == ("card",)


def test_each_rule_can_be_set_to_mask_or_allow():
    screened = screen(privacy_rules={"card": "mask", "email": "allow"}).check(BOTH)
    assert screened == Screened("Card [CARD], desk@example.com", {}, ("card",), (), ())


def test_attributes_are_screened_at_any_depth_with_their_names_and_numbers():
    given = {"a": [{"b": ["desk@example.com", 4111111111111111, 1.5, None, True]}], "090-1234-5678": 7}
    screened = screen().check("Hello", given)
    assert screened.attributes == {"a": [{"b": ["[EMAIL]", "[CARD]", 1.5, None, True]}], "[PHONE]": 7}
    assert (screened.masked, screened.refused) == (("phone", "email"), ("card",))
    assert given["a"][0]["b"][0] == "desk@example.com"


def test_names_that_mask_alike_keep_their_own_values():
    screened = screen().check("", {"a@example.com": 1, "b@example.com": 2, "[EMAIL]": 3})
    assert sorted(screened.attributes.values()) == [1, 2, 3]
    assert screened.attributes["[EMAIL]"] == 3


@pytest.mark.parametrize("name", ["password", "db_password", "apiKey", "X-API-Key", "accessToken", "パスワード"])
@pytest.mark.parametrize("value", ["correct horse", "horse9battery staple", "my desk@example.com horse"])
def test_a_value_whose_name_says_that_it_is_secret_is_replaced_whole(name, value):
    screened = screen().check("", {name: value})
    assert screened.attributes == {name: "[API_TOKEN]"}
    assert screened.refused == ("api_token",)


def test_a_name_helps_to_recognise_a_number():
    screened = screen().check("", {"phone_number": 4155550132, "ssn": "536228726", "order_id": 123456789018})
    assert screened.attributes == {"phone_number": "[PHONE]", "ssn": "[SSN]", "order_id": 123456789018}


def test_names_that_only_resemble_secrets_are_left_alone():
    given = {"max_tokens": 5, "key": "ci", "password": "", "api_key": "<YOUR_KEY>", "has_password": True, "token": None}
    assert screen().check("", given) == Screened("", given, (), (), ())


def test_attributes_are_scored_for_sensitivity():
    given = {"note": "I have asthma", "hr": {"salary": 95000, "home_address": "42 Maple Street"}}
    assert screen().check("Hello", given).categories == ("health", "address", "finance")


def test_masked_text_passes_the_screen_unchanged():
    first = screen().check(BOTH, {"password": "horse"})
    assert screen().check(first.text, first.attributes) == Screened(first.text, first.attributes, (), (), ())


def test_a_label_meets_the_patterns_only():
    assert screen().mask("I have asthma, 03-1234-5678") == Screened("I have asthma, [PHONE]", {}, ("phone",), (), ())


def test_nothing_is_scored_when_sensitive_text_is_allowed():
    judge = Judge(health=1.0)
    assert screen(judge, sensitive="allow").check("I have asthma").categories == ()
    assert judge.seen == []


def test_the_judge_sees_only_masked_text_and_can_only_raise_a_score():
    judge = Judge(health=0.0, finance=0.6, address=0.59, unheard_of=1.0)
    screened = screen(judge).check("I have asthma. " + BOTH, {"password": "horse"})
    assert screened.categories == ("health", "finance")
    assert not any(secret in judge.seen[0] for secret in ("4111", "desk@", "horse"))


def test_the_rules_score_stands_when_the_judge_fails():
    def judge(text):
        raise Unavailable("The model did not answer")

    assert screen(judge).check("I have asthma").categories == ("health",)


def test_a_raw_message_reaches_the_judge_only_if_the_rules_see_something():
    judge = Judge(health=1.0)
    assert screen(judge).check("The build passed", raw=True).categories == ()
    assert screen(judge).check("Asthma again", raw=True).categories == ("health",)
    assert judge.seen == ["Asthma again"]


class FromEnvironment(PrivacySettings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DAICHO_")


@pytest.mark.parametrize(
    ("terms", "rules"),
    [("a b, c,", "Phone=allow, email = refuse"), ('["a b", "c"]', '{"phone": "allow", "email": "refuse"}')],
)
def test_lists_and_maps_are_read_from_the_environment_plain_or_as_json(monkeypatch, terms, rules):
    monkeypatch.setenv("DAICHO_SENSITIVE_TERMS", terms)
    monkeypatch.setenv("DAICHO_PRIVACY_RULES", rules)
    settings = FromEnvironment()
    assert settings.sensitive_terms == ("a b", "c")
    assert settings.privacy_rules == {"phone": "allow", "email": "refuse"}


@pytest.mark.parametrize(
    ("rules", "message"),
    [("fone=allow", "unknown privacy rule fone"), ("phone", "RULE=ACTION"), ("phone=drop", "'mask'"), ("{", "JSON")],
)
def test_a_mistyped_rule_is_a_clear_error(rules, message):
    with pytest.raises(ValidationError, match=message):
        PrivacySettings(privacy_rules=rules)
