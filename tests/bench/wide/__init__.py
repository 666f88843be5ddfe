"""Everything that weir does, by topic. tests/system/test_bench.py sees that nothing is missing."""

from . import code, files, functions, odd, operators, verbs

TOPICS = {
    title: jobs
    for module in (verbs, functions, operators, files, code, odd)
    for title, jobs in module.TOPICS.items()
}

# The terse operators that have no job, and why.
# fmt: off
UNTIMED = {
    "http://HOST/PATH https://HOST/PATH":  "the time is the server's and curl's",
    "rar://PATH rarentry://PATH:ENTRY":    "no free program writes rar; it is read as 7z is",
    "CIMAGE[SPELL]":                       "it needs docker or podman",
    "pipe://PATH":                         "it is what \\|PATH gives, and is timed there",
    "'#TEXT' yI'CODE'":                    "it reads no rows",
}
# fmt: on
