"""The move from MiniLM to a multilingual embedder. Run by `make test-torch`; `-s` prints the diff."""

import pytest

from daicho.cli.migration_text import diff_lines
from daicho.models.embedders.loading import load_embedder
from daicho.settings.recall import ENGLISH_EMBEDDER, RecallSettings
from tests.processors.migration.driving import reaches, under_load
from tests.support.nodes import eventually

pytestmark = pytest.mark.torch

MULTILINGUAL = "sentence-transformers:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Each question asks for one memory, mostly in other words. A model wrote them.
JAPANESE = {
    "ペットはいますか": "犬を二匹飼っている",
    "好きな飲み物は": "毎朝コーヒーを欠かさない",
    "通勤の手段は": "会社へは電車で行く",
    "楽器は弾けますか": "ピアノを十年習っていた",
    "どんなスポーツをしますか": "週末はテニスをしている",
    "支払いの期限はいつ": "請求書の締め日は毎月20日",
    "苦手な食べ物は": "トマトとセロリが嫌い",
    "話せる外国語は": "フランス語とドイツ語が得意",
    "休暇の旅行先は": "夏休みは沖縄へ行く予定",
    "兄弟はいますか": "姉と妹が一人ずつ",
    "バックアップの時刻": "バックアップは午前二時に動く",
    "会議室の予約": "会議室は総務に頼んで予約する",
}
ENGLISH = {
    "Do I have pets?": "I keep two dogs",
    "What do I like to drink?": "I never skip my morning coffee",
    "How do I commute?": "I take the train to the office",
    "Can I play an instrument?": "I took piano lessons for ten years",
    "Which sport do I play?": "Weekends are for tennis",
    "When are payments due?": "Invoices close on the 20th of each month",
    "Which foods do I dislike?": "I hate tomatoes and celery",
    "Which languages do I speak?": "My French and German are fluent",
    "Where am I going on holiday?": "The summer trip is to Okinawa",
    "Do I have siblings?": "I have two sisters",
    "When do backups run?": "Backups run at two in the morning",
    "How do I book a meeting room?": "Meeting rooms are booked through general affairs",
}


@pytest.mark.timeout(900)
def test_the_move_runs_under_load_and_its_diff_shows_the_gain_on_japanese(start_node):
    node = start_node(embedder=ENGLISH_EMBEDDER)
    operator, users = node.client("admin", "operator"), [(node.client("ja"), JAPANESE), (node.client("en"), ENGLISH)]
    operator.grant("admin", "ja", role="reader")
    for user, answers in users:
        for text in answers.values():
            assert user.remember(text).status == "stored"
    node.settle()

    load_embedder(RecallSettings(embedder=MULTILINGUAL))  # the download and torch's import are not part of the run

    def right_first():
        asked = [[(user.recall(q, limit=3).hits, text) for q, text in answers.items()] for user, answers in users]
        return [sum(bool(hits) and hits[0].content == text for hits, text in each) for each in asked]

    with under_load(node, ["depot"]) as some_more:
        some_more()
        http = node.http("admin", "operator")
        http.post("/v1/migration/generation", json={"embedder": MULTILINGUAL}, timeout=600).raise_for_status()
        reaches(operator, "parallel-read", 300)
        before = right_first()
        eventually(lambda: "en" not in operator.migration_diff().not_compared, 300)  # it asked last
        diff = operator.migration_diff()
        operator.cut_over(max_loss=1)
        some_more()
        after = right_first()
    assert not operator.migration().diff.failed
    operator.retire_migration()
    print(*diff_lines(diff), f"right answer first, Japanese and English: {before} before, {after} after", sep="\n")

    japanese = diff.by_script["japanese"]
    assert japanese.only_new_answered >= japanese.compared / 2 and not japanese.only_old_answered
    assert japanese.gain > 0.5 > japanese.loss
    assert any(JAPANESE.get(one.query) == one.new_only[0].excerpt for one in diff.gains)
    assert after[0] >= before[0] + len(JAPANESE) / 2
    assert operator.status().embedder == MULTILINGUAL
