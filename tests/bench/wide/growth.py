"""Jobs that are run twice, the second time with ten times the rows, columns, keys or files."""

import re

from job import Job

# What grows, its small and its large input, and the spells. Only rows change the scale.
# fmt: off
GROWTH = [
    ("rows",    "hits.tsv", "hits.tsv",                   ["fBE", "g", "group B count()", "distinct", "join B=A users.tsv", "to jsonl", "describe"]),
    ("columns", "columns-50.tsv", "columns-500.tsv",      ["fBE", "header | drop $3", "header | set n = $3 + 1", "to csv", "to jsonl", "to jsonl | from jsonl | to csv", "describe"]),
    ("keys",    "keys-80.tsv", "keys-8.tsv",              ["group A sum(B)", "distinct --by A", "take 1 --by A", "set n = sum(B) --by A", "sort A", "fA U"]),
    ("files",   "files-500/*.csv", "files-5000/*.csv",    ["wcl", "group city count()", "to jsonl"]),
]
# fmt: on


def pairs(pattern, smaller, larger):
    for what, small, large, spells in GROWTH:
        for spell in spells:
            if re.search(pattern, f"{what}: {spell}"):
                first, second = (Job(f"`{spell}`", "", f"{on} | {spell}") for on in (small, large))
                yield what, (first, smaller if what == "rows" else larger), (second, larger)
