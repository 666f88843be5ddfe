"""Lets, functions and sets of columns on the command line and in the kernel."""

import json
import random
from pathlib import Path

import pytest


def test_let_overrides_a_script_reaches_stored_names_and_stores_nothing(weir):
    Path("r.weir").write_text("let low = 8\nhigh = n9 | where A > low\nhigh | count\n")
    assert weir("-f", "r.weir").stdout == "1\n"
    assert weir("--let", "low=2", "-f", "r.weir").stdout == "7\n"
    assert weir("--let", "low=5", "high", "count").stdout == "4\n"
    assert weir("high", "count").stdout == "1\n"
    assert "replaces nothing" in weir("--let", "lwo=2", "-f", "r.weir", status=2).stderr


@pytest.mark.parametrize("text", ['" | e[touch ran] #', "`A`", "a\\n\nb", "007", "x=y"])
def test_a_given_value_is_data(weir, text):
    said = weir("--let", f"v={text}", "-c", "rows {} | select v").stdout
    assert json.loads(said) == {"v": text}
    assert not Path("ran").exists()


def test_an_export_makes_the_same_names_in_another_session(weir):
    weir("-c", "let z = 2\ndef y(x) = x * z\ndef x(k) = 1\ndef top(k) = O | take k")
    weir("-c", "let z = z + 1\nall = n9 | top(z) | select y(A)\n.export all.weir")
    weir("--session", "other", "-f", "all.weir")
    assert weir("--session", "other", "all").stdout == "27\n24\n21\n"


def test_a_filter_on_a_let_reaches_the_scan(weir):
    weir("-c", "let low = 7\nmany = n9 | select v = A")
    assert "for v > 7" in weir("-c", ".explain many | where v > low").stdout


def test_lets_and_functions_complete_and_are_inspected(weir, kernel):
    kernel.run("let margin = 2\ndef marked(x) = x + margin")
    assert weir("--complete", "n3 select mar").stdout.split() == ["margin", "marked("]
    cell = "n3 | select marked(margin)"
    for word, shown in (("marked", "x + margin"), ("margin", "let 2")):
        request = kernel.client.inspect(cell, cell.index(word) + 1)
        assert shown in kernel.reply(request)["data"]["text/plain"]


@pytest.mark.parametrize(
    "stages",
    [
        "where v < bound | group k = v % 2 n = count() | reduce sum(n)",
        "group k = v % 2 n = sum(if(below(v), 1, 0)) | reduce sum(n)",
        "mapcat if(below(v), [{w: v}], []) | sort w | reduce count(w)",
        "sort v | take bound | sort v:desc | reduce count(v)",
    ],
)
def test_the_stage_cache_never_serves_another_value_or_function(kernel, stages):
    Path("b.csv").write_text("v\n" + "".join(f"{n}\n" for n in range(300_000)))

    def answer():
        *_, value, footer = kernel.data(f"open b.csv | {stages}")["text/plain"].splitlines()
        return int(value), "reused" in footer

    kernel.run("let bound = 100\ndef below(x) = x < bound")
    assert [answer(), answer()] == [(100, False), (100, True)]
    kernel.run("let bound = 200")
    assert answer()[0] == 200
    kernel.run("def below(x) = x <= bound")
    assert answer()[0] == (201 if "below" in stages else 200)
    kernel.run(".undo below bound")
    assert answer()[0] == 100


def test_thousands_of_keys_are_read_and_edited_as_a_few_are(weir):
    rng = random.Random(1)
    keys = [f"k{n}" for n in range(600)]
    records = []
    for row in range(5):
        own = {key: rng.randrange(99) for key in rng.sample(keys, 500)}
        records.append(own | {"in": {key: row for key in rng.sample(keys, 300)}})
    # Of two equal keys, the last counts.
    Path("w.jsonl").write_text("".join('{"in":0,' + json.dumps(r)[1:] + "\n" for r in records))
    Path("u.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))

    def rows(spell):
        return [json.loads(line) for line in weir("-c", spell).stdout.splitlines()]

    def present(record):
        return {key: value for key, value in record.items() if value is not None}

    assert [present(row) for row in rows("open w.jsonl | select *")] == records
    assert [present(row) for row in rows("open w.jsonl | select `in`.*")] == [
        {f"in.{key}": value for key, value in record["in"].items()} for record in records
    ]
    assert rows("open u.jsonl | drop k*, `in`.k*") == [{"in": {}}] * len(records)
    assert rows("open u.jsonl | rename each(*, upper(it))") == [
        {key.upper(): value for key, value in record.items()} for record in records
    ]
