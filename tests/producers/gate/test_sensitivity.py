import pytest

from daicho.producers.gate.screen import Screen
from daicho.settings.privacy import PrivacySettings

check = Screen(PrivacySettings()).check

SENSITIVE = {
    "health": """
        I have type 2 diabetes
        The user takes lithium for bipolar disorder
        Ken was diagnosed with a rare condition last year
        My mother's cancer is back
        The user takes sertraline every morning
        I take 50 mg of sertraline
        Mika is pregnant
        She is HIV positive
        I'm allergic to peanuts
        He had knee surgery in March
        I've been struggling with depression
        The user is being treated for depression
        Ken is on antidepressants
        I see a therapist on Tuesdays
        My father had a heart attack
        The user has high blood pressure
        Ana has a heart condition
        Ken has chronic back pain
        I broke my ankle last week
        私は糖尿病です
        母ががんと診断された
        うつ病で休職しています
        田中さんは来週から入院する予定です
        毎晩睡眠薬を飲んでいる
        妻が妊娠しました
    """,
    "address": """
        I live at 42 Maple Street
        The user's home address is 1600 Elm Ave, Springfield
        Ken moved to 221B Baker Street last year
        My address is 12 Rue Cler, Paris
        Ana lives at 350 5th Avenue
        42 Maple Street is where I live
        自宅は東京都世田谷区桜丘1-2-3です
        横浜市中区山手町５丁目に住んでいます
    """,
    "finance": """
        My salary is $95,000
        Ken earns 80k a year
        I make $6,000 per month
        The user owes $12,000 on a credit card
        I have $40,000 in student loans
        She is deeply in debt
        The user has a lot of credit card debt
        He filed for bankruptcy in 2020
        My credit score is 640
        My bank account number is 12345678
        Her bank balance is $312
        私の年収は６００万円です
        借金が300万円ある
        住宅ローンを滞納している
    """,
}

ORDINARY = """
    The health check runs every 30 seconds
    The patient table has a diabetes column
    ドローンの価格は20万円です
    ローンチの予算は500万円です
    給与計算の予算は500万円です
    住所フィールドは 1-100 文字です
    私はがんがん進めたい
    私はアレルギー表示の機能を作っている
    We need to diagnose the bug
    The server was diagnosed with a bad disk
    My diagnosis of the outage is DNS
    The IP address is 10.0.0.1
    My address is 10.0.0.1
    We have a lot of technical debt
    A bank of servers sits in rack 4
    The office is at 100 Main Street
    We moved 3 files to the shared drive
    I live 5 minutes down the road
    The user lives in Osaka
    Asthma affects the airways
    People with diabetes have insulin needs
    She has a job in cancer research
    I read about the Great Depression
    The queue has high pressure
    The code has a race condition
    The migration had a stroke of luck
    The company's debt is $4 million
    The average salary is $60,000
    The budget is $5,000
    We paid $200 per month for hosting
    The plan makes $200 a month
    The salary column is an integer
    ヘルスチェックは30秒ごとに実行する
    障害の原因を診断した
    IPアドレスは10.0.0.1です
    技術的負債が多い
    本社の住所は千代田区丸の内1-1-1です
    糖尿病とは血糖値が高くなる病気である
    給料日は毎月25日です
    私はがんばります
    私は毎日メールをうつのが遅い
"""


def lines(table):
    return [line.strip() for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("category", "text"), [(name, text) for name, table in SENSITIVE.items() for text in lines(table)]
)
def test_what_is_said_of_a_person_is_sensitive(category, text):
    assert check(text).categories == (category,)


@pytest.mark.parametrize("text", lines(ORDINARY))
def test_technical_and_general_uses_are_not_sensitive(text):
    assert check(text).categories == ()


def test_a_lower_threshold_also_holds_a_bare_mention():
    assert Screen(PrivacySettings(sensitive_threshold=0.3)).check("Asthma affects the airways").categories == (
        "health",
    )


@pytest.mark.parametrize(
    ("text", "held"),
    [
        ("About PROJECT  ｈｅｒｏｎ.", True),
        ("来月の人員整理について", True),
        ("Use c++ here", True),
        ("Project Herons", False),
    ],
)
def test_the_operators_terms_match_whole_in_any_case_or_width(text, held):
    screen = Screen(PrivacySettings(sensitive_terms=("Project Heron", "人員整理", "C++", " ")))
    assert screen.check(text).categories == (("listed",) if held else ())
