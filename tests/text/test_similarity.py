import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.text.similarity import is_duplicate, normalise, normalise_key, signature


def pairs(table):
    return [tuple(side.strip() for side in line.split("|")) for line in table.strip().splitlines()]


SAME = pairs("""
    Staging listens on 8443 | STAGING   listens on ８４４３.
    Staging listens on 8443 | Staging is listening on port 8443
    Staging listens on 8443 | FYI, staging currently listens on 8443!
    The user prefers dark mode | User prefers dark mode
    The user prefers dark mode | Note that the user really prefers the dark mode.
    We don't deploy on Fridays | We do not deploy on Fridays
    We can’t use Redis | We cannot use Redis
    I'm based in Osaka | I am based in Osaka
    It's hosted in Tokyo | It is hosted in Tokyo
    Backups run at 02:00 | The backup runs at 02:00
    Backups run at 02:00 | At 02:00, backups run
    Backups run at 02:00 | At 02:00 the backups run
    Backups run daily at 02:00 | Backups run at 02:00 every day
    Policies are kept in Git | The policy is kept in Git
    Standup is on Mondays at 9:30 | Standup is at 9:30 on Mondays
    If the build fails, page ops | Page ops if the build fails
    Team Kite owns billing | Billing is owned by Team Kite
    Mika wrote the parser in 2021 | The parser was written by Mika in 2021
    Ops runs the cluster | The cluster is run by Ops
    Finance approves refunds | Refunds are approved by Finance
    The project's deadline is 3 March | The deadline of the project is 3 March
    The project's deadline is 3 March | The project deadline is 3 March
    Ana is Kite's lead | The lead of Kite is Ana
    My favourite editor is Vim | Vim is my favorite editor
    CI moved to Buildkite | CI has moved to Buildkite
    We keep three replicas | We keep 3 replicas
    The quota is 1,000 | The quota is 1000
    The meeting begins at 10 | The meeting starts at 10
    Run lint prior to merging | Please run lint before merging
    We use Go, Rust, and C | We use Go, Rust and C
    The office is located in Kobe | The office is in Kobe
    Deploys happen on Tuesdays | Deploys take place on Tuesdays
    The user likes tea | The user does like tea
    Ken said that the build passed | Ken said the build passed
    The disk holds 80 GB | the disk holds 80 gb
    The disk holds 80 GB | The disk holds 80GB
    Standup is at 9 am | Standup is at 9am
    The API is slow. It's being fixed. | API is slow. It is being fixed
    請求書の締め日は毎月20日です | 請求書の締め日は、毎月２０日だ。
    締め日は20日です | ちなみに、締め日は 20 日ですよ
    締め日は20日である | 締め日は20日なんです
    バックアップは2時に実行します | バックアップは2時に実行する
    バックアップは2時に実行します | 2時にバックアップは実行する
    田中さんが請求を担当しています | 請求を田中さんが担当している
    金曜日はデプロイしません | 金曜日はデプロイしない
    昨日リリースしました | 昨日リリースした
    毎朝コーヒーを飲みます | 毎朝コーヒーを飲む
    大阪に行きました | 大阪に行った
    サーバーは東京にあります | サーバは東京にある
    本番ではありません | 本番じゃない
    会議は月曜です。場所は本社です。 | 会議は月曜だ。場所は本社だ
    ｻｰﾊﾞｰは東京です | サーバーは東京です
""")

DIFFERENT = pairs("""
    Team Kite owns billing | Team Kite also owns search
    Team Kite owns billing | Team Kite owned billing
    Team Kite owns billing | Billing was owned by Team Kite
    The launch is in May | The launch is in March
    Ask Will in IT | Ask in IT
    Ask Will in IT | Ask Bill in IT
    Roberts owns billing | Robert owns billing
    Ask Williams | Ask William
    Use plan A today | Use plan today
    A calls B | B calls A
    Ana manages Ben | Ana is managed by Ben
    Ana's manager is Ben | Ben's manager is Ana
    Ana is the manager of Ben | Ben is the manager of Ana
    Ana's friend's car is red | Ana's car's friend is red
    Cats are animals | Animals are cats
    A square is a rectangle | A rectangle is a square
    CI is Jenkins | CI was Jenkins
    CI is Jenkins | CI is Jenkins?
    CI is Jenkins | CI will be Jenkins
    CI is Jenkins | CI is no longer Jenkins
    We moved from AWS to GCP | We moved to AWS from GCP
    Lint before merging | Lint after merging
    The offset is -5 | The offset is 5
    The offset is +5 | The offset is -5
    We use Python 3.1 | We use Python 3.10
    The ratio is 1.5 | The ratio is 15
    The ratio is 1,5 | The ratio is 15
    The rate is .5 | The rate is 5
    The limit is 10² | The limit is 102
    The link carries 10 Mb | The link carries 10 MB
    It draws 5 mW | It draws 5 MW
    The timeout is 30 s | The timeout is 30 ms
    It costs $5 | It costs €5
    Keep x > 5 | Keep x < 5
    We use C | We use C++
    We use C# | We use C++
    Logs are in /var/Data | Logs are in /var/data
    The code is aB3xQ | The code is Ab3Xq
    We have few users | We have a few users
    My son lives in Paris | My sons live in Paris
    Ben smokes | Ben is smoking
    Ana lived in Rome for 3 years | Ana has lived in Rome for 3 years
    Only Ana deploys on Fridays | Ana deploys only on Fridays
    You must deploy | You can deploy
    It is not really slow | It is not slow
    Do it now | Do it
    In March, Ana left and Ben joined | Ana left and Ben joined in March
    If tests fail, builds stop | If builds stop, tests fail
    Ana's photo is lost | The photo of Ana is lost
    The university is large | The universe is large
    Ana likes tea and Ben likes coffee | Ana likes coffee and Ben likes tea
    Ana called. Ben left. | Ben called. Ana left.
    締め日は20日です | 締め日は25日です
    締め日は20日です | 締め日は20日でした
    締め日は20日です | 締め日は20日ではありません
    締め日は20日です | 締め日は20日ですか
    田中が佐藤を呼ぶ | 佐藤が田中を呼ぶ
    東京から大阪へ移る | 大阪から東京へ移る
    デプロイします | デプロイしません
    デプロイします | デプロイしました
    担当はさくらです | 担当はすみれです
    担当はあかねです | 担当はあかです
    担当はあいだです | 担当はあいです
    田中は請求を担当する | 田中も請求を担当する
    部屋は1 2です | 部屋は12です
    会議の前に送る | 会議の後に送る
    担当はルーシーです | 担当はルーシです
""")


@pytest.mark.parametrize(("a", "b"), SAME)
def test_a_close_rewording_is_a_duplicate_in_the_same_bucket(a, b):
    assert signature(a) == signature(b)
    assert is_duplicate(a, b)
    assert is_duplicate(b, a)


@pytest.mark.parametrize(("a", "b"), DIFFERENT)
def test_a_change_of_meaning_is_never_a_duplicate(a, b):
    assert not is_duplicate(a, b)
    assert not is_duplicate(b, a)


def test_statements_that_differ_in_one_word_all_stay():
    told = ["Backups run at 02:00", "Reports run at 02:00", "Reports run at 03:00", "Reports do not run at 02:00"]
    assert not any(is_duplicate(a, b) for a, b in itertools.combinations(told, 2))
    assert len(set(map(signature, told))) == len(told)


def test_normalising_evens_out_width_case_space_and_closing_marks():
    assert normalise("  Ｓtaging\tLISTENS\non ８４４３!. ") == "staging listens on 8443"
    assert normalise("締め日は　２０日。") == "締め日は20日"


@pytest.mark.parametrize(
    "key", ["CI Provider", "ci_provider", "ci.provider", "ＣＩ　Ｐｒｏｖｉｄｅｒ", " ci--provider. "]
)
def test_spellings_of_a_key_are_one_key(key):
    assert normalise_key(key) == "ci.provider"


def test_keys_keep_what_tells_them_apart():
    keys = ["c", "c++", "c#", "請求・締め日", "請求・支払日", "サーバー", "lab.1", "lab.10", "--", ".."]
    assert len(set(map(normalise_key, keys))) == len(keys)
    assert normalise_key("請求　締め日") == normalise_key("請求・締め日") == "請求.締め日"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(max_size=20))
def test_normalising_a_key_twice_changes_nothing(key):
    assert normalise_key(normalise_key(key)) == normalise_key(key)


WORDS = st.sampled_from(sorted({word for pair in SAME + DIFFERENT for side in pair for word in side.split()}))
STATEMENTS = st.lists(WORDS, max_size=8).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(STATEMENTS, STATEMENTS, st.integers(-999, 9999), st.integers(1, 50))
def test_a_changed_number_is_never_a_duplicate_wherever_it_stands(before, after, number, change):
    assert is_duplicate(f"{before} {number} {after}", f" {before}  {number} {after}.")
    assert not is_duplicate(f"{before} {number} {after}", f"{before} {number + change} {after}")
