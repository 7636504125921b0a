"""The manual is true: its snippets run, its links lead somewhere, and it names only what exists."""

import re

import pytest

from daicho.cli import MODULES
from dev import settings_page
from tests.end_to_end.manual.snippets import PAGES, ROOT, commands_of, not_printed, run, snippets_of

PRINTS = {
    "README.md": ['"content":"Tickets 4127 and 4133 are the same bug."'],
    "README.ja.md": ["請求書の締め日は毎月20日です。"],
    "docs/users.md": [
        "[user:42] Mika's order ships to Kyoto.",
        "[support-team] An order ships",
        "['user:42']",
        "\n[]\n",
        "[('user:9', 1)]",
    ],
    "docs/tables.md": ["support  MemorySuperseded"],
    "docs/changes.md": [
        "False The staging database is PostgreSQL 16.\nTrue The staging database is PostgreSQL 14.",
        "['The staging database is PostgreSQL 14.']",
        "\nolder  mem_",
    ],
}
TESTED_APART = {
    f"docs/{path.stem.removeprefix('test_')}.md" for path in (ROOT / "tests/end_to_end/manual").glob("test_*.py")
}
"""A page whose snippets need servers has a test file of its name."""


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page) and page not in TESTED_APART])
def test_a_pages_snippets_run_in_order(page, tmp_path):
    printed = run(commands_of(page), tmp_path)

    assert [line for line in PRINTS.get(page, []) if line not in printed] == []
    assert not_printed(page, printed) == []


def test_no_block_of_commands_escapes_by_its_language():
    languages = {language for page in PAGES for language, _ in snippets_of(page)}
    assert languages <= {"sh", "python", "ts", "json", "toml", "yaml", "mermaid", "text"}


@pytest.mark.parametrize("page", PAGES)
def test_no_command_escapes_by_being_indented_and_not_fenced(page):
    prose = re.sub(r"^```.*?^```", "", text_of(page), flags=re.MULTILINE | re.DOTALL)
    assert re.findall(r"(?<=\n\n)    .*", prose) == []


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_targets_and_settings_exist(page):
    text, makefiles = text_of(page), "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("make/*")])
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = (ROOT / page).parent / name if name else ROOT / page
        assert path.exists(), name
        assert not anchor or anchor in anchors_of(path), anchor
    targets = re.findall(r"(?:`|^)make ([a-z][a-z-]+)(?=`| +#| [A-Z]+=)", text, re.MULTILINE)
    assert [target for target in targets if f"\n{target}:" not in makefiles] == []
    settings = re.findall(r"\bDAICHO_(?!TEST_)[A-Z_]*[A-Z]\b", text)
    assert [name for name in settings if f"`{name}`" not in settings_page.text()] == []


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if page != "README.md" and f"({page})" not in text_of("README.md")] == []


def test_the_reference_pages_are_complete():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.text(), "run `make promises`"
    assert [name for names in MODULES.values() for name in names if f"`{name}`" not in text_of("docs/api.md")] == []
