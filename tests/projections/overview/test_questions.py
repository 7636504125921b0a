from datetime import UTC, datetime

import pytest

from daicho.projections.overview.questions import may_be_overview, read_overview

NOW = datetime(2026, 12, 25, 12, tzinfo=UTC)

WORDINGS = {
    "profile": """
        What do you know about me? | what do u know about me | Tell me everything you remember about me.
        | Who am I? | Summarise what you know about me | What have you learned about me so far? | Describe me.
        | Show my profile | What do you remember? | What information do you have on me? | Tell me about myself
        | How well do you know me? | What do we know about this project? | Give me an overview of the project
        | What's in your memory? | What do you know about the user? | 私について何を知っていますか？
        | 私のこと、何を覚えてる？ | 僕ってどんな人？ | 私のプロフィールを教えて
        | 覚えていることを全部教えてください | このプロジェクトについて教えて | 私について知ってることをまとめて
        | わたしのこと覚えてる？ | What have I told you so far? | List all my memories | What are my preferences?
        | I'd like to know what you remember about me. | このプロジェクトの概要を教えて | 私がどんな人か説明して
        | Be honest, what have you figured out about me? | これまでに私について学んだことは？
        | Can you sum me up? | What info do you have stored? | 保存されている記憶を見せて""",
    "session": """
        What did we discuss last time? | What did we talk about in our last conversation?
        | Where did we leave off? | Recap our previous chat. | Where were we? | What were we working on?
        | When did we last speak? | Remind me what we covered last session
        | What was the last thing we talked about? | What did we talk about last?
        | Let's pick up where we left off | What did I tell you last time we spoke? | 前回は何を話しましたか？
        | この前何の話したっけ？ | 前回の会話をまとめて | どこまで話したっけ | 最後に話した内容を教えて
        | 前回の続きからお願いします | こないだ何を相談した？ | What was I working on? | Where did we get to?
        | What did you suggest last time? | Refresh my memory on our last chat | 前回の作業内容をおさらいして
        | Morning! Where'd we leave off? | What came up when we last spoke? | Where had we got to?""",
    "tasks": """
        What's on my to-do list? | What do I need to do? | Any open tasks? | Show my todos
        | What's still pending? | What do I have to do this week? | What's left to do?
        | List my outstanding action items | What's on my plate?
        | Is there anything I still need to take care of? | my to do list | やることリストを見せて
        | 残っているタスクは？ | 何かやらなきゃいけないことあったっけ？ | ＴＯＤＯを教えて | 未完了のタスク一覧
        | やり残したことはある？ | 今週やるべきことは何ですか | What haven't I finished yet? | What's overdue?
        | What was I supposed to do? | まだ終わってないタスクは？ | 次に何をすればいい？
        | What's in my backlog? | Any unfinished business? | 何かやり忘れてない？ | 残りの作業は？""",
    None: """
        What do you know about my cat? | What did we discuss last time about the budget? | Who is my dentist?
        | What did I cook in September? | What happened to the car in September? | Where did I go in September?
        | What did Caroline do last week? | What did she say last time? | When was the last time I went running?
        | Which tasks did I finish? | How many tasks are open? | What's the Celery task timeout? | September 12
        | What did I do? | What do you know about Rust? | Where do I work? | What do I like? | What is my name?
        | Where did I work last time? | What do I do? | What happened? | What should I do?
        | 私の猫について教えて | 前回の旅行はどこだった？ | 9月に何を買った？ | おもちについて何を知ってる？
        | 前回、予算について何を話した？ | タスクキューの設定は？ | 私は何が好き？ | 私の仕事は何？
        | What store did I go to last week? | What walks did I take in May? | What time do I work on Monday?
        | What do I like to do in the summer? | What do you know about Will? | What do people say about me?
        | What is a task? | What is open on Sunday? | When did I last work? | What did I pick last time?
        | What should I get for May? | That's all about me. | I have a few tasks today | 今日は用事がある
        | 週末はいつも何をしてる？ | 私の好みのコーヒーは？ | 私について母は何と言った？
        | What did my boss tell you about me? | Where did we leave off with the migration?
        | Who is waiting on me? | What's in the backlog grooming doc? | What picture did I paint? | 残りの予算は？""",
}


def read(question):
    return read_overview(question, NOW) if may_be_overview(question) else None


@pytest.mark.parametrize("whole", WORDINGS)
def test_a_question_is_about_a_whole_only_if_it_names_no_topic(whole):
    questions = [each.strip() for each in WORDINGS[whole].split("|")]
    assert [each for each in questions if getattr(read(each), "whole", None) != whole] == []


@pytest.mark.parametrize(
    ("question", "since", "until"),
    [
        ("What happened in September?", "2026-09-01", "2026-10-01"),
        ("How was my September?", "2026-09-01", "2026-10-01"),
        ("Summarize March", "2026-03-01", "2026-04-01"),
        ("What did I do last week?", "2026-12-14", "2026-12-21"),
        ("What was I up to in May 2025?", "2025-05-01", "2025-06-01"),
        ("What did we talk about yesterday?", "2026-12-24", "2026-12-25"),
        ("What happened the day before yesterday?", "2026-12-23", "2026-12-24"),
        ("What did we discuss last month?", "2026-11-01", "2026-12-01"),
        ("Give me a recap of last summer", "2026-06-01", "2026-09-01"),
        ("What happened between June and August?", "2026-06-01", "2026-09-01"),
        ("What has been going on since October?", "2026-10-01", None),
        ("What do I have planned in February?", "2027-02-01", "2027-03-01"),
        ("What did I do over the summer?", "2026-06-01", "2026-09-01"),
        ("Sum up my year", "2026-01-01", "2027-01-01"),
        ("Any plans this weekend?", "2026-12-26", "2026-12-28"),
        ("What happened in Q3?", "2026-07-01", "2026-10-01"),
        ("週末は何してたっけ？", "2026-12-19", "2026-12-21"),
        ("ここ3日の出来事は？", "2026-12-22", "2026-12-26"),
        ("What's coming up?", "2026-12-25", None),
        ("What have I been up to lately?", "2026-11-25", "2026-12-26"),
        ("9月に何があった？", "2026-09-01", "2026-10-01"),
        ("９月はどんなことがありましたか", "2026-09-01", "2026-10-01"),
        ("先月の出来事をまとめて", "2026-11-01", "2026-12-01"),
        ("先週は何してたっけ", "2026-12-14", "2026-12-21"),
        ("昨日は何を話した？", "2026-12-24", "2026-12-25"),
        ("6月から8月までを振り返って", "2026-06-01", "2026-09-01"),
        ("来週の予定は？", "2026-12-28", "2027-01-04"),
        ("今年の夏は何をした？", "2026-06-01", "2026-09-01"),
    ],
)
def test_a_period_is_read_from_the_question(question, since, until):
    period = read(question)
    assert (period.whole, f"{period.since:%F}", period.until and f"{period.until:%F}") == ("period", since, until)
