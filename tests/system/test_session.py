"""Sessions as the command line sees them."""

import json
import re
import shutil
from pathlib import Path


def states(weir):
    rows = [line.split("\t") for line in weir("-c", ".streams").stdout.splitlines()[1:]]
    return {row[0]: row[4] for row in rows}


def test_streams_tells_each_state_and_recomputes_nothing(weir):
    Path("a.txt").write_text("1\n")
    weir("-c", "kept = a.txt\n.pin kept\nold = a.txt\nafter = old\nnew = n1\nran = e'echo 1'")
    weir("-c", "piped = g\ndef first = r1", input="2\n1\n")
    Path("a.txt").write_text("2\n")
    wanted = {"kept": "pinned", "old": "stale", "after": "stale", "new": "fresh"}
    wanted |= {"ran": "snapshot", "piped": "snapshot", "first": "def"}
    assert states(weir) == wanted
    assert states(weir) == wanted


def test_rows_from_a_pipe_are_renewed_only_from_a_pipe(weir):
    weir("-c", "piped = g", input="2\n1\n")
    assert weir("piped", input="unread\n").stdout == "1\n2\n"
    assert "pipe" in weir("-c", ".refresh piped", status=1).stderr
    assert weir("-c", ".refresh piped\npiped", input="4\n3\n").stdout == "3\n4\n"


def test_a_checkpoint_after_a_pipe_is_never_reused(weir):
    assert [weir("g", ":ck", input=text).stdout for text in ("1\n", "2\n")] == ["1\n", "2\n"]


def test_with_reaches_stored_names_and_stores_nothing(weir, tmp_path):
    weir("-c", "base = n3\ntotal = base | reduce sum(a)")
    before = {path: path.read_bytes() for path in tmp_path.glob("data/**/store/*")}
    cell = "base = missing.csv [\n]\nbase = base | take 4\ntotal\nextra = n1\n.drop total"
    assert weir("--with", "base = n10", "-c", cell).stdout.split()[1] == "10"
    assert {path: path.read_bytes() for path in tmp_path.glob("data/**/store/*")} == before


def test_a_name_is_recomputed_in_the_folder_where_it_was_defined(weir, tmp_path):
    Path("a.txt").write_text("1\n")
    weir("--session", tmp_path / "shared", "-c", "ids = a.txt")
    Path("a.txt").write_text("2\n")
    (tmp_path / "a.txt").write_text("another\n")
    done = weir("--session", "shared", "-c", "ids\na.txt", cwd=tmp_path)
    assert done.stdout == "2\nanother\n"


def test_paths_need_not_be_utf8_or_free_of_glob_characters(weir):
    folder = Path("odd[1]%41\udcff")
    folder.mkdir()
    (folder / "1.txt").write_text("1\n")
    weir("-c", "ids = ./*.txt", cwd=folder)
    assert not weir("ids", cwd=folder).stderr
    (folder / "2.txt").write_text("2\n")
    assert weir("ids", cwd=folder, text=False).stdout == b"1\n2\n"


def test_stages_shows_rows_and_counts_and_does_not_write(weir):
    done = weir("-c", ".stages n1000 | where a > 990 | take 1 | save out.txt")
    assert re.sub(r"(rows?), .*", r"\1", done.stdout).split("\n") == [
        *["# 1. n1000: 1,000 rows", "1", "2", "3", "4", "5"],
        *["# 2. where a > 990: 10 rows", "991", "992", "993", "994", "995"],
        *["# 3. take 1: 1 row", "991", ""],
    ]
    assert "stopped before save" in done.stderr
    assert not Path("out.txt").exists()


def test_an_export_reproduces_the_session(weir, tmp_path):
    weir("-c", "zed = n5\ndef last2 = r+2\nall = zed\n| last2 # the end\nall = all O")
    weir("-c", ".export all.weir\n.export all.ipynb")
    notebook = json.loads(Path("all.ipynb").read_text())
    assert notebook["metadata"]["kernelspec"]["name"] == "weir"
    cells = "\n".join(cell["source"] for cell in notebook["cells"])
    for session, words in (("a", ["-f", "all.weir"]), ("b", ["-c", cells])):
        weir("--session", tmp_path / session, *words)
        assert weir("--session", tmp_path / session, "all").stdout == "5\n4\n"


def test_a_password_is_never_stored_or_exported(weir, tmp_path):
    weir("-c", "def keys = open redis://me:hunter2@localhost/k\nurl = i[redis://:hunter2@h] r0")
    shown = weir("-c", ".streams\n.export all.weir").stdout
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "@localhost/k" in shown
    assert b"hunter2" not in stored + shown.encode()


def test_the_sessions_of_folders_that_are_gone_can_be_freed(weir):
    for folder in ("stays", "goes"):
        Path(folder).mkdir()
        weir("-c", "ids = n2", cwd=folder)
    shutil.rmtree("goes")
    assert re.search(r"/goes\t1\t.*\tgone\t", weir("-c", ".space").stdout)
    weir("-c", ".free gone")
    assert "/goes" not in weir("-c", ".space").stdout
    assert weir("ids", cwd="stays").stdout == "1\n2\n"
