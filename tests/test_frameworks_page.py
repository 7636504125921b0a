"""Runs every snippet of docs/frameworks.md."""

import re
from pathlib import Path

PAGE = (Path(__file__).parent.parent / "docs" / "frameworks.md").read_text()


def test_the_snippets_run_in_order(start_node, tmp_path, monkeypatch):
    node = start_node("daicho-data")
    monkeypatch.chdir(tmp_path)

    exec("".join(re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)), {})

    assert [line["kind"] for line in node.client("assistant").export()] == ["document", "document", "memory"]
