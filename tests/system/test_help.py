"""`.help` and the reference pages, which are made from the entries."""

import re

import pytest
from conftest import ROOT

TOPICS = [
    "verbs",
    "expressions",
    "columns",
    "let",
    "functions",
    "aggregates",
    "files",
    "names",
    "operators",
]


@pytest.mark.parametrize("page", ["verbs", "operators", "functions"])
def test_the_reference_is_current(weir, page):
    kept = (ROOT / "share" / "doc" / f"{page}.md").read_text()
    assert kept == weir("-c", f".help {page}.md").stdout, "run share/doc/regenerate"


@pytest.mark.parametrize("topic", ["", *TOPICS])
def test_the_examples_of_a_guide_give_rows(weir, topic):
    examples = re.findall(r"^  weir> (.*)", weir("-c", f".help {topic}").stdout, re.M)
    assert len(weir("-c", "\n".join(examples)).stdout.splitlines()) >= 3


def test_the_first_screen_lists_the_topics(weir):
    listed = re.findall(r"^  \.help (\w+)", weir("-c", ".help").stdout, re.M)
    assert listed == [*TOPICS, "keys", "sort"]


@pytest.mark.parametrize(
    ("topic", "told"),
    [
        ("head", ["take N", "--by", "weir> "]),
        ("join", ["join KEYS STREAM", "join("]),
        ("median", ["median(", "weir> "]),
        ("pin", [".pin NAME"]),
        ("gcO", ["Sort the rows by their bytes", "run of equal rows"]),
    ],
)
def test_help_finds_an_entry_of_any_kind(weir, topic, told):
    text = weir("-c", f".help {topic}").stdout
    assert [part for part in told if part not in text] == []


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("date_trunc", "bucket("),
        ("GSUB", "write sub("),
        ("moving average", "moving("),
        ("rolling", "moving("),
        ("excel", "open FILE.xlsx"),
        ("standard deviation", "stddev("),
        ("how to remove duplicates", "distinct"),
    ],
)
def test_help_searches_its_text_and_knows_the_words_of_other_tools(weir, words, first):
    assert first in " ".join(weir("-c", f".help {words}").stdout.splitlines()[:4])


@pytest.mark.parametrize("asked", ["freq?", "?freq", "freq??"])
def test_a_question_mark_asks_for_help(weir, asked):
    assert weir("-c", asked).stdout == weir("-c", ".help freq").stdout


def test_help_offers_the_nearest_topic(weir):
    assert "did you mean group" in weir("-c", ".help gruop", status=2).stderr


@pytest.mark.parametrize("words", [("help", "join"), ("join", "--help"), ("-c", "help join")])
def test_help_is_found_as_in_other_programs(weir, words):
    assert weir(*words).stdout == weir("-c", ".help join").stdout


def test_no_hint_calls_a_function_that_is_not_there(weir):
    table = (ROOT / "core/expr/foreign.c").read_text().split("\n};")[0]
    reference = weir("-c", ".help functions.md").stdout
    called = set(re.findall(r"(\w+)\(", table))
    assert called
    assert called - set(re.findall(r"(\w+)\(", reference)) == {"each"}
