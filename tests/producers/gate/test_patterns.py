import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.producers.gate.screen import Screen
from daicho.settings.privacy import PrivacySettings

mask = Screen(PrivacySettings()).mask

# Made-up credentials, joined here so that no secret scanner takes them for real ones.
RANDOM = "q7Lm2Zr9" + "Tb4Kc8Vn" + "1Hs6Wd3J" + "f5Gy0PaE" + "u2Ri"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))

SECRETS = {
    "card": [
        "4111111111111111",
        "4111 1111 1111 1111",
        "5555-5555-5555-4444",
        "3782 822463 10005",
        "2223003122003222",
        "6011111111111117",
        "30569309025904",
        "３５３０　１１１３　３３３０　００００",
        "4111–1111–1111–1111",
        "4111\u200b1111\u200d1111\u00ad1111",
    ],
    "my_number": ["123456789018", "1234 5678 9018", "１２３４－５６７８－９０１８"],
    "ssn": ["536-22-8726", "078-05-1120", "５３６−２２−８７２６"],
    "private_key": [f"{BEGIN}\n{RANDOM}\n{END}", f"{BEGIN}\\n{RANDOM}\\n{END}", f"{BEGIN}\n{RANDOM}\n{RANDOM}"],
    "api_token": [
        "sk-" + RANDOM,
        "sk-" + "ant-api03-" + RANDOM,
        "gh" + "p_" + RANDOM,
        "github" + "_pat_" + RANDOM,
        "sk_" + "live_" + RANDOM,
        "xox" + "b-1234-" + RANDOM,
        "AK" + "IA" + RANDOM[:16].upper(),
        "AI" + "za" + RANDOM,
        "hf" + "_" + RANDOM,
        "daicho" + "_0a1b2c3d4e5f_" + RANDOM,
        "ey" + f"J{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        "ｓｋ－" + RANDOM,
    ],
    "phone": [
        "090-0000-0000",
        "０９０ー１２３４ー５６７８",
        "09012345678",
        "03-1234-5678",
        "03(1234)5678",
        "0120-123-456",
        "+81 90 1234 5678",
        "+819012345678",
        "+44 20 7946 0958",
        "+1 (415) 555-0132",
        "(415) 555-0132",
        "415-555-0132",
        "415.555.0132",
        "415 555 0132",
        "555-123-4567",
    ],
    "email": [
        "desk@example.com",
        "first.last+tag@mail.example.co.jp",
        "o'neil@example.ie",
        "ｄｅｓｋ＠ｅｘａｍｐｌｅ．ｃｏｍ",
        "desk\u200b@example.com",
    ],
}
EVERY_SECRET = [(rule, secret) for rule, secrets in SECRETS.items() for secret in secrets]


@pytest.mark.parametrize("frame", ["{}", "Use {}, then stop.", "It is '{}'.", "控えは{}です。", "ﾒﾓ㈱\u200b①「{}」…"])
@pytest.mark.parametrize(
    ("rule", "secret"), EVERY_SECRET, ids=[f"{rule}-{n}" for n, (rule, _) in enumerate(EVERY_SECRET)]
)
def test_a_match_is_replaced_and_the_rest_stays_as_written(rule, secret, frame):
    screened = mask(frame.format(secret))
    assert screened.text == frame.format(f"[{rule.upper()}]")
    assert screened.masked + screened.refused == (rule,)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("連絡先はdesk@example.com、０９０－００００－００００です", "連絡先は[EMAIL]、[PHONE]です"),
        ("card4111111111111111exp", "card[CARD]exp"),
        ("2024 4111 1111 1111 1111 123", "2024 [CARD] 123"),
        ("4111111111111111 5555555555554444", "[CARD] [CARD]"),
        ("4111 1111\n1111 1111", "[CARD]"),
        ("090-1234-5678 080-1234-5678", "[PHONE] [PHONE]"),
        ("Call +1 415 555 0132 24 hours a day", "Call [PHONE] 24 hours a day"),
        ("My phone number is 4155550132.", "My phone number is [PHONE]."),
        ("paywith4111111111111111today", "paywith[CARD]today"),
        ("ring090-1234-5678now", "ring[PHONE]now"),
        ("My tax ID is 536-22-8726", "My tax ID is [SSN]"),
        ("Phone: 415-555-0132 24 hours", "Phone: [PHONE] 24 hours"),
        ("番号：123456789018", "番号：[MY_NUMBER]"),
        ("TEL0312345678", "TEL[PHONE]"),
        ("My SSN is 536228726", "My SSN is [SSN]"),
        ("My Number ID: 123456789018", "My Number ID: [MY_NUMBER]"),
        ("postgres://app:" + "hunter2@db.example.com/app", "postgres://app:[API_TOKEN]@db.example.com/app"),
        ("redis://:" + "p@ss1@cache:6379", "redis://:[API_TOKEN]@cache:6379"),
        ("Authorization: Bearer " + RANDOM, "Authorization: Bearer [API_TOKEN]"),
        (f'API_KEY="{RANDOM}"', 'API_KEY="[API_TOKEN]"'),
        ("The wifi password is " + "Tr0ub4dor.", "The wifi password is [API_TOKEN]."),
        ("パスワードは" + "Tr0ub4dorです", "パスワードは[API_TOKEN]です"),
        (f"{BEGIN}\n{RANDOM}\nAb3\nThat is all of it", "[PRIVATE_KEY]\nThat is all of it"),
        ("mailto:desk@example.com?subject=hi", "mailto:[EMAIL]?subject=hi"),
        ("a@example.com,b@example.com", "[EMAIL],[EMAIL]"),
    ],
    ids=lambda value: value[:12],
)
def test_the_words_round_a_match_help_to_find_it_and_are_kept(text, expected):
    assert mask(text).text == expected


@pytest.mark.parametrize(
    "text",
    [
        "Order 4111111111111112 shipped",
        "Build 202612250001 passed",
        "Order 123456789018 shipped",
        "注文番号は123456789018です",
        "arn:aws:iam::123456789018:role/app",
        "123456789012 fails the check digit",
        "1234567812345670 passes Luhn but has no issuer",
        "At 1735117200000, or 2026-12-25 07:08:51.123456+09:00, or 20261225070851",
        "Version 10.15.7.1234 on 192.168.100.200:8443 and 010.001.002.003",
        "Pi is 3.4111111111111111 and the gain is +12345678.90",
        "id 550e8400-e29b-41d4-a716-123456789018",
        "commit a4111111111111111b2c3d4e5f60718293a4b5c6d",
        "ISBN 978-4-06-519981-7 and ISBN 0-306-40615-2 and 4901234567894",
        "Not issued: 000-12-3456, 666-12-3456, 900-12-3456, 536-00-8726, 536-22-0000",
        "Part 536-22-8726 and ticket #415-555-0132",
        "On 01-02-2024 10:30, 〒100-0001, 1,234,567,890 yen",
        "Sizes 256 512 1024 2048",
        "Write to your-email@example.com or firstname.lastname@example.com",
        "git clone git@github.com:team/app.git",
        "ssh deploy@build.example.com and scp a me@host.example.com:/tmp",
        "@app.route('/')\n@pytest.mark.slow\\n@app.get('/')",
        "npm i react@18.2.0 @types/node, logo@2x.png",
        "sk-" + "x" * 32 + " or sk-your-api-key-goes-here-123 or API_KEY=<YOUR_KEY>",
        "task-1234567890123456789012 uses sk-learn-compatible-estimators",
        "postgres://user:password@localhost/app or postgres://app:${PASSWORD}@db.example.com/app",
        "password = request.form['password']; token = sha256_digest_of_it(data); secret: process.env.JWT_SECRET",
        "The password is required, and the token is short-lived",
        f"A key file starts with {BEGIN} on its first line",
        "-----BEGIN PUBLIC KEY-----\n" + RANDOM,
    ],
    ids=lambda text: text[:16],
)
def test_a_look_alike_is_stored_as_written(text):
    screened = mask(text)
    assert (screened.text, screened.masked, screened.refused) == (text, (), ())


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(EVERY_SECRET), st.text(max_size=30), st.integers(1, 8))
def test_no_surrounding_text_or_invisible_character_hides_a_secret(case, noise, at):
    rule, secret = case
    screened = mask(f"{noise} see; {secret[:at]}\u2060{secret[at:]}; see {noise}")
    assert f" see; [{rule.upper()}]; see " in screened.text


@pytest.mark.parametrize("unit", ["1", "1.", "4111 ", "a@", "-", " ", "a.", "eyJ-", "sk-", BEGIN, "://a:", "１\u200b"])
def test_a_secret_is_found_at_the_end_of_a_long_repetitive_text(unit):
    assert mask(unit * (50_000 // len(unit)) + " write to desk@example.com").text.endswith(" write to [EMAIL]")


@pytest.mark.parametrize("lead", ["My PIN is\n", "My PIN is:\r\n", "Door code:\n", "My PIN is  ", "暗証番号は\n"])
def test_a_secret_on_the_next_line_is_masked(lead):
    assert Screen(PrivacySettings()).mask(f"{lead}4471").text == f"{lead}[SECRET]"
