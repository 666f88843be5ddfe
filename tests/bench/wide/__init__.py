"""Jobs for most of what weir does, by topic."""

from . import code, files, functions, odd, operators, verbs

TOPICS = {
    title: jobs
    for module in (verbs, functions, operators, files, code, odd)
    for title, jobs in module.TOPICS.items()
}
