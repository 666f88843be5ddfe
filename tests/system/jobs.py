"""What the tests of MapReduce share."""

import os
import random
import re
import time
from contextlib import suppress
from pathlib import Path

WORD_COUNT = ("-mapper", "example/map.py", "-reducer", "example/reduce.py")


def parts(folder):
    found = sorted(Path(folder).glob("part-*"))
    assert [path.name for path in found] == [f"part-{n:05}" for n in range(len(found))]
    assert len(os.listdir(folder)) == len(found) + 1
    return [path.read_bytes() for path in found]


def names_here():
    return sorted(os.listdir())


def program(name, script):
    Path(name).write_text(f"#!/bin/sh\n{script}\n")
    Path(name).chmod(0o755)


def write_words(path, count):
    rng = random.Random(count)
    lines = [b"w%d\t%d\n" % (rng.randrange(count // 9), rng.randrange(99)) for _ in range(count)]
    Path(path).write_bytes(b"".join(lines))
    return lines


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def await_rest(folder):
    """Wait until no thread of any weir in a folder is running, at several looks in a row."""
    looks = []

    def is_running(thread):
        with suppress(OSError):
            if (thread / "cwd").resolve() == folder:
                return re.search(r"\(weir.*\) [RD]", (thread / "stat").read_text())

    def is_resting():
        looks.append(any(map(is_running, Path("/proc").glob("[0-9]*/task/*"))))
        return looks[-5:] == [False] * 5

    wait_until(is_resting, 60)
