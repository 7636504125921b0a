import json

import pytest

from daicho.producers.importing.readers.items import Notice
from tests.producers.importing.readers.reading import json_lines, kept, read, skips, texts


def test_mem0_rows_keep_their_time_and_metadata():
    first, second = read("mem0.json")
    assert (first.content, first.attributes) == ("Prefers aisle seats", {"trip": "Oslo", "user_id": "noor"})
    assert first.occurred_at.isoformat() == "2024-07-20T01:30:00-07:00"
    assert second.content == "請求書は月末に送る"


def test_exactly_twenty_mem0_rows_draw_a_warning():
    def notices(count):
        rows = [{"id": str(n), "memory": f"Shelf {n} is full"} for n in range(count)]
        return [item for item in read("m.json", json.dumps({"results": rows})) if isinstance(item, Notice)]

    assert [len(notices(count)) for count in (19, 20, 21)] == [0, 1, 0]


def test_text_deleted_or_replaced_in_mem0_does_not_come_back():
    history = [
        {"memory_id": "a", "event": "ADD", "new_memory": "Door code is 1"},
        {"memory_id": "b", "event": "UPDATE", "old_memory": "Tea", "new_memory": "Coffee", "updated_at": "2024-02-02"},
        {"memory_id": "b", "event": "ADD", "new_memory": "Tea", "created_at": "2024-01-01"},
        {"memory_id": "a", "event": "DELETE", "old_memory": "Door code is 1", "new_memory": None},
        {"id": "c", "event": "DELETE", "memory": "Old address"},
    ]
    items = read("history.json", json.dumps(history))
    assert texts(items) == ["Coffee"]
    assert skips(items) == {"deleted in mem0": 3, "earlier version in mem0": 1}


def test_an_mcp_graph_is_json_lines_whatever_its_name():
    assert texts(read("mcp_memory.json")) == [
        "Team Kite (team): Owns billing",
        "Team Kite (team): Meets in the café",
        "ledger_db (database)",
        "Team Kite looks after ledger_db",
    ]


def test_an_mcp_graph_of_one_line_or_as_read_graph_returns_it():
    entity = {"type": "entity", "name": "Kite", "entityType": "team", "observations": ["Owns search"]}
    for text in (json_lines(entity).strip(), json.dumps({"entities": [entity], "relations": []}, indent=2)):
        assert texts(read("memory.json", text)) == ["Kite (team): Owns search"]


def test_markdown_bullets_carry_their_headings_and_fences_stay_whole():
    assert [(item.type, item.closed, item.content) for item in kept(read("MEMORY.md"))] == [
        ("fact", False, "Staging: Listens on 8443"),
        ("fact", False, "Staging: Is reset every night\n- except on Sundays"),
        (
            "fact",
            False,
            "Staging: Restart it like this:\n```sh\n# not a heading\n- not a bullet\n\nsystemctl restart staging\n```",
        ),
        ("fact", False, "Staging > 連絡: 障害は当番に連絡する"),
        ("task", True, "Release: Tag the build"),
        ("task", False, "Release: Write the notes"),
        ("task", False, "Release > Write the notes: List the fixes"),
        ("instruction", False, "Rules: Squash before merging"),
    ]


def test_a_line_that_introduces_a_list_stays_with_each_bullet():
    items = read("CLAUDE.md", "---\nname: x\n---\n<!-- aside -->\nNever edit:\n\n- vendor/\n・生成ファイル\n")
    assert [(item.type, item.content) for item in kept(items)] == [
        ("instruction", "Never edit: vendor/"),
        ("instruction", "Never edit: 生成ファイル"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never do any of these.\n\n- Force push\n", ["Never do any of these: Force push"]),
        ("以下は禁止です。\n・直接 push\n", ["以下は禁止です: 直接 push"]),
        ("Off limits.\n\n- vendor/\n\n* dist/\n", ["Off limits.", "Off limits: vendor/", "Off limits: dist/"]),
        (
            "Avoid the following:\n\nEach broke a release.\n\n1. Force push\n",
            ["Avoid the following: Each broke a release: Force push"],
        ),
        (
            "## Bans\nDo none of these.\n### Git\n- Force push\n### CI\n- Skip tests\n## Tools\n- Use npm\n",
            ["Bans > Git > Do none of these: Force push", "Bans > CI > Do none of these: Skip tests", "Tools: Use npm"],
        ),
        ("- Force push\n\nNever do the above.\n", ["Never do the above: Force push", "Never do the above."]),
        ("Avoid:\n- sudo\n\nBuild it so:\n```\nmake\n```\n- Use npm\n", ["Use npm"]),
        ("- Never do these:\n- Force push\n", ["Never do these: Force push"]),
        ("- Owner:\n- Use npm\n", ["Owner:", "Use npm"]),
        ("Never:\n- sudo\n\nAlso:\n- Force push\n", ["Never > Also: Force push"]),
        ("**Never:**\n\nForce push.\n\nUse npm.\n", ["Never: Force push.", "Use npm."]),
        (
            "Never run:\n```\nsudo\n```\n```\ngit reset\n```\nUse npm.\n",
            ["Never run:\n```\ngit reset\n```", "Use npm."],
        ),
        (
            "<details>\n<summary><b>Never</b></summary>\n\n- Force push\n\n</details>\n\n- Use npm\n",
            ["Never: Force push", "Use npm"],
        ),
        ("<forbidden>\n\n- Force push\n\n</forbidden>\n", ["forbidden: Force push"]),
        ("> Forbidden here\n\n- Force push\n", ["Forbidden here: Force push"]),
        (
            f"Do none of it. {'It went badly once. ' * 30}Ask Noor.\n- Force push\n",
            ["Do none of it. Ask Noor: Force push"],
        ),
    ],
)
def test_a_list_item_keeps_the_words_that_govern_it(text, expected):
    assert texts(read("CLAUDE.md", text))[-len(expected) :] == expected


def test_a_decision_keeps_its_reasons_and_its_date():
    [item] = read("DECISIONS.md", "# Decisions\n\n## 2024-04-02 Use SQLite\n\n- Why: one file\n- Rejected: MySQL\n")
    assert item.content == "2024-04-02 Use SQLite:\n- Why: one file\n- Rejected: MySQL"
    assert item.occurred_at.date().isoformat() == "2024-04-02"


def test_each_row_of_a_markdown_table_is_a_memory():
    items = read("notes.md", "## Ports\n\n| Service | Port |\n|---|---|\n| api | 80 |\n| db | 5432 |\n")
    assert texts(items) == ["Ports: Service: api; Port: 80", "Ports: Service: db; Port: 5432"]


def test_a_page_of_hosted_mem0_says_how_many_rows_are_missing():
    def notices(count, indent):
        page = {"results": [{"id": "a", "memory": "Likes tea"}], "count": count, "next": None}
        return [item.text[:26] for item in read("m.json", json.dumps(page, indent=indent)) if isinstance(item, Notice)]

    assert notices(250, None) == notices(250, 2) == ["the file has 1 of the 250 "]
    assert notices(1, 2) == []


def test_a_mem0_memory_lasts_through_the_day_of_its_expiry():
    [item] = read("m.json", json.dumps([{"memory": "Is on leave", "expiration_date": "2026-03-31"}]))
    assert item.expires_at.isoformat() == "2026-04-01T00:00:00+00:00"
