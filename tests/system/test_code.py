"""The interpreters as coprocesses: their rows, their errors, and their ends."""

import os
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from jobs import wait_until

# Words of a spell, and its rows: a space stands for a tab, and a slash for a newline.
SPELLS = [
    (["i[1", "é]", "y[b, len(b), FM, c, line]"], "é 1 1 None 1"),
    (["n3", "yif int(a) > 1:\n     r(a)\n   else:\n     r(0)"], "0/2/3"),
    (["n2", "y^:\n    import math\n    t = 0\n  t += math.ceil(int(a))\n  r(t)"], "1/3"),
    (["n3", "yif self.is_first(): self.on_end(lambda: r('end'))\nr(a, rl())"], "1 2/3 None/end"),
    (["yRyIdef f(x):\n        return x * 2", "n2", "yf(a)"], "11/22"),
    (["iab", "byprint(sys.stdin.buffer.read(1)[0])"], "97/98/10"),
    (["i[1", "2x]", "i3", "Nx = x / 3"], "0.333333333333333 0.666666666666667/1 0"),
    (["i[a", "1]", "i[a", "2]", "i[b", "0]", "NBx = 1 / x.T"], "a 1 0.5/b Inf"),
    (["n2", "NX = x * 2; x = X"], "2/4"),
    (["i[1", "2]", "i[3", "4]", "mr rw { true }.bi.sum, ai"], "6 1"),
    (["ié", "m[a.size, a + 'ü', JSON.parse('[1]')]"], "2/éü/1"),
    (["i[a", "1]", "i[a", "2.5]", "i[b", "1/2]", "l(r a (se '+ b a))"], "a 3.5/b 1/2"),
    (["n3", "l(r (ru (> a 2)))"], "1 2/3"),
    (["i#.(print 1)", "l(stringp a) *l*"], "T/#.(print 1)"),
    (["n2", "jsa() * 4"], "4/8"),
    (["n3", "rjsa() > 1"], "2/3"),
    (["n2", "jsthis.t = (this.t || 0) + +a(); console.log('t'); return this.t"], "t/1/t/3"),
]


@pytest.mark.parametrize(("words", "rows"), SPELLS)
def test_rows(weir, words, rows):
    assert weir(*words).stdout.replace("\t", " ").replace("\n", "/") == rows + "/"


FILTERS = ['rpmy @x = 1..2; a eq "2"', 'rya == "2"', "rmai == 2", "rl(eql a 2)", "rjs a() == 2"]


@pytest.mark.parametrize("stage", FILTERS)
def test_a_filter_passes_rows_as_they_came(weir, folder, stage):
    assert weir(stage, input=b"1\tx\n2\t\xff\r\t\t", text=False).stdout == b"2\t\xff\r\t\t\n"
    (folder / "t.csv").write_text('id,note\n1,x\n2,"a\nb"\n')
    assert weir("open", "t.csv", stage, "to", "csv").stdout == 'id,note\n2,"a\nb"\n'


@pytest.mark.parametrize("stage", ["rp rl", "ry rl()", "rm next_line", "rl (next-line)"])
def test_a_filter_on_a_table_refuses_to_read_ahead(weir, stage):
    assert "cannot read ahead" in weir("n3", "header", "|", stage, status=1).stderr


def test_next_in_a_filter_on_a_table_drops_the_row(weir):
    assert weir("n4", "header", "rpnext if a == 3; 1").stdout == "1\n2\n4\n"


@pytest.mark.parametrize(
    "stage", ["plength ids", "ylen(ids)", "mids.size", "l(length ids)", "jsids.length"]
)
def test_closures_are_constants(weir, stage):
    assert weir("::ids[n10]", "1", stage).stdout == "21\n"


def test_a_disk_closure_is_a_file(weir):
    assert weir(":@ids[n2]", "1", "pr rfl substr ids, 7").stdout == "1\t2\n"


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ('pdie "kaput" if a == 2; a', "perl: kaput at code line 1"),
        ("pa +", "perl: syntax error"),
        ("pexit 4", "status 4"),
        ("pnope(1)", "Undefined subroutine nope"),
        ("pkill 9, $$", "killed by signal 9"),
        ("bp1", "reads nothing"),
        ("y1/0", "python3: ZeroDivisionError"),
        ("y1/", "SyntaxError"),
        ("by1", "reads nothing"),
        ("Nx = nope", "NameError: name 'nope'"),
        ('mraise "kaput"', "ruby: kaput"),
        ('l(error "kaput")', "sbcl: kaput"),
        ("jsnope()", "node: ReferenceError: nope"),
    ],
)
def test_an_error_has_its_own_message_and_a_caret(weir, stage, message):
    done = weir("n3", stage, "wcl", status=1)
    spell, carets = done.stderr.splitlines()[-2:]
    assert done.stderr.count(message) == 1
    assert done.stdout == ""
    assert spell[carets.index("^") : len(carets)].strip("'") == stage


@pytest.mark.parametrize(
    ("stage", "package"),
    [("pa", "perl"), ("ya", "python3"), ("ma", "ruby"), ("la", "sbcl"), ("jsa", "nodejs")],
)
def test_a_missing_interpreter_names_its_package(weir, monkeypatch, stage, package):
    monkeypatch.setenv("PATH", str(Path(shutil.which("weir")).parent))
    assert f"install the package {package}" in weir("n1", stage, status=1).stderr


def test_parsing_runs_no_code(weir, folder):
    weir("--explain", "+[n1", 'p^{wf "ran", 1} [a]]')
    assert list(folder.iterdir()) == []


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


TELL = 'wf "pid.new", $$; rename "pid.new", "pid";'

# The first stage makes lines for a stream, or a table, whose filter answers a batch at a time.
BOTH_WAYS = pytest.mark.parametrize("stages", [["n", "p"], ["n", "header", "rp"]])


@BOTH_WAYS
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_code_that_hangs_ends_with_weir(folder, stages, stop):
    words = ["weir", *stages[:-1], f"{stages[-1]}{TELL} sleep 1 while 1"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as child:
        wait_until((folder / "pid").exists)
        child.send_signal(stop)
        assert child.wait(60) in (128 + stop, -stop)
    wait_until(lambda: not is_running(int((folder / "pid").read_text())))


@BOTH_WAYS
def test_code_that_dies_stops_an_endless_source(weir, stages):
    assert "kaput" in weir(*stages[:-1], stages[-1] + 'die "kaput" if $.', status=1).stderr


@BOTH_WAYS
def test_code_that_exits_ends_the_stream(weir, stages):
    assert weir(*stages[:-1], stages[-1] + "exit if a == 4; a").stdout == "1\n2\n3\n"


def test_code_that_prints_without_reading(weir, folder):
    assert weir("n", f'p^{{{TELL} print "y\\n" while 1}}', "r2").stdout == "y\ny\n"
    assert not is_running(int((folder / "pid").read_text()))
    assert weir("n200000", 'p^{print "y\\n" x 3e6} ()', "wcl").stdout == "3000000\n"


@pytest.mark.parametrize("stage", ["p()", "pr1; ()", "yNone", "mnil", "l(values)", "jsnull"])
def test_code_that_reads_without_printing(weir, stage):
    assert weir("n300000", stage).stdout == ""


@pytest.mark.parametrize("stage", ["pa", "peval 'a'", "ya", "ma", "la", "jsa()"])
def test_rows_from_a_slow_source_pass_on_as_they_come(stage):
    with subprocess.Popen(["weir", stage], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for row in (b"first row\n", b"second\n"):
            os.write(child.stdin.fileno(), row)
            assert select.select([child.stdout], [], [], 60)[0]
            assert os.read(child.stdout.fileno(), 99) == row


# It records its arguments, then does what an engine would, with links in place of mounts.
ENGINE = """#!/usr/bin/env python3
import os, pathlib, sys
words = sys.argv[1:]
pathlib.Path(words[0]).write_text("\\n".join(words))
if words[0] == "rm":
    sys.exit()
root = os.path.abspath("root")
for word in words:
    if word.startswith("--volume="):
        source, target, _ = word.removeprefix("--volume=").split(":")
        os.makedirs(os.path.dirname(root + target), exist_ok=True)
        os.symlink(source, root + target)
inside = [word.replace("/.weir", root + "/.weir") for word in words[words.index("some/image:1") :]]
os.execv(root + "/.weir/loader", inside)
"""


@pytest.fixture
def engine(folder, monkeypatch):
    (folder / "engine").write_text(ENGINE)
    (folder / "engine").chmod(0o755)
    (folder / "scratch").mkdir()
    monkeypatch.setenv("WEIR_CONTAINER_ENGINE", str(folder / "engine"))
    monkeypatch.setenv("TMPDIR", str(folder / "scratch"))


@pytest.mark.usefixtures("engine")
def test_a_container_is_given_weir_and_closures_read_only(weir, folder):
    spell = ["::ids[i7]", "n3", "Csome/image:1[O", "+[//:ids]", "where", "A != 2]", "r9"]
    assert weir(*spell).stdout.split()[-3:] == ["3", "1", "7"]
    words = (folder / "run").read_text().split("\n")
    assert words[:4] == ["run", "--rm", "--interactive", "--log-driver=none"]
    assert not (folder / "rm").exists()
    mounts = [word for word in words if word.startswith("--volume=")]
    assert all(":/.weir/" in mount and mount.endswith(":ro") for mount in mounts)
    assert any(mount.endswith(":/.weir/share:ro") for mount in mounts)
    assert list((folder / "scratch").iterdir()) == []


@pytest.mark.usefixtures("engine")
def test_a_failure_in_a_container_fails_the_spell(weir):
    assert "the container failed" in weir("n3", "Csome/image:1[eexit 3]", status=1).stderr
    assert "name of an image" in weir("n3", "C--privileged[g]", status=2).stderr


@pytest.mark.usefixtures("engine")
def test_a_container_that_is_cut_short_is_removed(weir, folder):
    assert weir("Csome/image:1[n]", "r2").stdout == "1\n2\n"
    verb, force, name = (folder / "rm").read_text().split()
    assert (verb, force) == ("rm", "--force")
    assert f"--name={name}" in (folder / "run").read_text().split()
