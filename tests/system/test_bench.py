"""Whatever is not timed stays slow, so each entry of the reference must have a job."""

import re
import sys

import pytest
from conftest import ROOT

sys.path.append(str(ROOT / "tests" / "bench"))
import wide  # noqa: E402

JOBS = [job for jobs in wide.TOPICS.values() for job in jobs]
CELLS = "\n".join(job.cell for job in JOBS if not job.entry)


@pytest.fixture
def synopses(weir):
    def of(page):
        text = weir("-c", f".help {page}.md").stdout.partition("\n## Left out")[0]
        found = re.findall(r"^### `(.*)`$", text, re.MULTILINE)
        assert found
        return found

    return of


def test_each_terse_operator_is_timed_or_has_a_reason(synopses):
    entries = {re.match(r"\S+?(?=,? |$)", synopsis)[0] for synopsis in synopses("operators")}
    entries = {"R," if entry == "R" else entry for entry in entries}
    timed = {job.entry for job in JOBS if job.entry}
    assert entries - timed == set(" ".join(wide.UNTIMED).split())
    assert timed - entries == set()


def test_each_verb_is_timed(synopses):
    used = set(re.findall(r"(?:^|\| )(\w+)", CELLS, re.MULTILINE))
    assert {synopsis.split()[0] for synopsis in synopses("verbs")} - used == set()


def test_each_function_aggregate_and_operator_is_timed(synopses):
    def is_used(synopsis):
        if call := re.match(r"\w+\(", synopsis):
            return re.search(rf"\b{re.escape(call[0])}", CELLS)
        return f" {synopsis.split()[-2]} " in CELLS

    assert [synopsis for synopsis in synopses("functions") if not is_used(synopsis)] == []


def test_each_format_is_timed():
    page = (ROOT / "share/doc/files.md").read_text().partition("\n## ")[0]
    formats = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|(.*)\|$", page, re.MULTILINE)
    assert formats
    for name, read, written in formats:
        assert not read.strip() or re.search(rf"open \w+\.{name}\b|from {name}\b", CELLS), name
        assert not written.strip() or re.search(rf"to {name}\b|save \w+\.{name}\b", CELLS), name
