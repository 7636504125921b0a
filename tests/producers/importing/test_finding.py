"""Exports as they are downloaded."""

import io
import json
import tracemalloc
import zipfile

import pytest

from daicho.errors import Invalid, TooLarge
from daicho.producers.importing import finding
from daicho.producers.importing.readers import formats
from daicho.producers.importing.readers.items import Hints
from tests.producers.importing.readers.reading import read, sample, texts

MEMORIES = {
    "conversations_memory": "**Work context**\n\nNoor runs a kiln.\n\n**Brief history**\n\n*Lately*\n\nShe tried raku.",
    "project_memories": {"p-1": "**Purpose**\n\n- Price the glazes"},
    "memory_files": [{"path": "/profile.md", "content": "---\nname: profile\n---\n- Lives in Oslo"}],
}
REMEMBERED = [
    "Work context: Noor runs a kiln.",
    "Brief history > Lately: She tried raku.",
    "Purpose: Price the glazes",
    "Lives in Oslo",
]


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def found(path):
    with finding.find(path) as sources:
        return texts([item for source in sources for item in formats.read(source, Hints())])


def test_the_privacy_portals_zip_is_read_packed_or_unpacked_without_its_other_files(tmp_path):
    members = {
        "Activity/Conversations__a1-chatgpt-0001.zip": zipped({"conversations-000.json": sample("chatgpt.json")}),
        "Activity/Files__a1-files-0001.zip": zipped({"upload.md": "- Not a memory"}),
        "Contact Info/notes.csv": "note\nNot a memory\n",
    }
    (path := tmp_path / "OpenAI-export.zip").write_bytes(zipped(members))
    zipfile.ZipFile(io.BytesIO(path.read_bytes())).extractall(tmp_path / "unpacked")
    assert found(path) == found(tmp_path / "unpacked") == texts(read("chatgpt.json"))


def test_a_claude_export_is_read_from_its_manifest_or_folder_and_missing_parts_are_named(tmp_path):
    parts = {
        "light_metadata-000.zip": {"users.json": "[]"},
        "conversations-000.zip": {"conversations.json": sample("claude_ai.json")},
        "memories-000.zip": {"memories/a-1.json": json.dumps(MEMORIES)},
    }
    listed = [{"filename": name, "export_url": "link"} for name in (*parts, "conversations-001.zip")]
    (manifest := tmp_path / "manifest-a1.json").write_text(json.dumps({"data_files": listed}))
    with pytest.raises(Invalid, match=r"download conversations-000\.zip"):
        found(manifest)
    for name, members in parts.items():
        (tmp_path / name).write_bytes(zipped(members))
    assert found(manifest) == found(tmp_path) == [*texts(read("claude_ai.json")), *REMEMBERED]
    for path, named in ((tmp_path, "conversations-001.zip"), (tmp_path / "conversations-000.zip", "memories-000.zip")):
        [warning] = finding.warnings([path])
        assert named in warning


def test_a_claude_export_in_one_zip_gives_its_memories_too(tmp_path):
    members = {"conversations.json": sample("claude_ai.json"), "memories.json": json.dumps([MEMORIES])}
    (path := tmp_path / "data.zip").write_bytes(zipped(members | {"projects.json": "[]"}))
    assert found(path)[2:] == REMEMBERED


@pytest.mark.parametrize(("parts", "megabytes"), [(1, 20), (5, 4)])
def test_zips_inside_a_zip_share_its_limit_and_are_refused_unread(tmp_path, parts, megabytes):
    inner = zipped({"conversations.json": b" " * megabytes * 2**20})
    (path := tmp_path / "big.zip").write_bytes(zipped({f"conversations-00{n}.zip": inner for n in range(parts)}))
    tracemalloc.start()
    with pytest.raises(TooLarge, match="100 times"):
        found(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


@pytest.mark.parametrize(
    ("inner", "message"),
    [(b"PK\3\4cut", "damaged"), (zipped({"c.zip": zipped({"n.md": "- Deep"})}), "inside two")],
    ids=["damaged", "deep"],
)
def test_an_inner_zip_that_is_damaged_or_holds_yet_another_is_refused(tmp_path, inner, message):
    (path := tmp_path / "a.zip").write_bytes(zipped({"b.zip": inner}))
    with pytest.raises(Invalid, match=message):
        found(path)
