"""Spells that are cut into stages give the local bytes. A stand-in for Spark runs the tasks."""

import gzip
import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from test_rules import random_spell, write_tables

MASTER = ("--master", "stand-in")


@pytest.fixture(autouse=True)
def jobs(tmp_path, monkeypatch):
    """Gives a function that takes the jobs so far. Each is the number of tasks in each stage."""
    log = tmp_path / "jobs"
    monkeypatch.setenv("PATH", str(Path(__file__).with_name("stand_in")), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN_LOG", str(log))
    monkeypatch.setenv("WEIR_SPLIT", "2K")

    def take():
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [[int(tasks) for tasks in line.split()] for line in lines]

    return take


def run(*words):
    done = subprocess.run(
        ["weir", *words], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return done.returncode, done.stdout, done.stderr


def same(cell, *options):
    here = run("-c", cell)
    assert here[0] == 0, here
    assert run(*MASTER, *options, "-c", cell)[:2] == here[:2]
    return here[1]


@pytest.fixture
def tables(weir):
    rng = random.Random(1)
    write_tables(rng)
    numbers = [rng.choice(["NA", "x", *range(-9, 99)]) for _ in range(900)]
    Path("lines").write_text("".join(f"w{rng.randrange(9)}\t{n}\t{n} y\n" for n in numbers))
    Path("sums").write_text("".join(f"k{n % 7}\t{rng.randrange(999)}\n" for n in range(900)))
    weir(
        "-c",
        "open left.csv | drop bad | save left.parquet\nopen left.csv | drop bad | save left.arrow",
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_spells(weir, jobs, seed, monkeypatch):
    rng = random.Random(seed)
    write_tables(rng)
    weir("-c", "kept = open left.csv")
    compared = 0
    for _ in range(30):
        spell = random_spell(rng)
        monkeypatch.setenv("WEIR_SPLIT", rng.choice(["2K", "4K", "600"]))
        monkeypatch.setenv("WEIR_MEMORY", rng.choice(["1", "1G"]))
        here, there = run("-c", spell), run(*MASTER, "-c", spell)
        assert there[0] == here[0], (spell, there, here)
        assert there[1] == (b"" if there[0] else here[1]), spell
        compared += bool(jobs()) and here[0] == 0
    assert compared > 10


# The stages of each job: one for what needs no exchange, and two for a sort, after its sample.
ONE, SORT, KEYED, JOINED = [1], [1, 2], [3], [4]


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("spell", "stages"),
    [
        ("open left.csv | where v > 3 | set x = v / 7", ONE),
        ("open left.csv | group k count(), sum(v), mean(v / 3), first(t), last(t), median(v)", ONE),
        ("open left.jsonl | freq t", ONE),
        ("open left.csv | reduce count_distinct(k), max(id)", ONE),
        ("open left.csv | distinct --by k, t", ONE),
        ("open left.csv | sort v:desc | take 7", ONE),
        ("open left.csv | where v == 7 | take 3", ONE),
        ("open left.csv | join --left k right.csv", ONE),
        ("open left.jsonl | join k [ open right.jsonl | rename v = w ] | where v_2 > 3", ONE),
        ("open left.parquet | group t sum(id)", ONE),
        ("open left.arrow | where id % 9 == 0", ONE),
        ("open left.csv | sort t, v:desc | set x = len(t)", SORT),
        ("open left.jsonl | sort v", SORT),
        ("open left.csv | set n = row_number(), s = sum(v), p = lag(id) --by k", KEYED),
        ("open left.jsonl | set n = count() --by t", KEYED),
        ("open left.csv | skip 2 --by k | group t list(id)", KEYED),
        ("open left.csv | tail 2 --by k, t", KEYED),
        (
            "open left.csv | join --left k [ open left.csv | where id < 40 | select k, j = id ]",
            JOINED,
        ),
        ("open left.csv | join --anti id [ open left.csv | select id = v ]", JOINED),
        ("open left.csv | join k [ open left.csv | group k n = count() ] | freq n", ONE + ONE),
        ("sums J[ik3 y'[a, 7]']", ONE),
        ("open left.csv | where v > 9 | join --outer k right.csv", ONE),
        ("open left.csv | where v > 3 | pivot k t count() | sort oak", ONE),
        ("lines fAB r/w[1-5]/ gc", ONE),
        ("lines FW Z1 g", SORT),
        ("lines OB", SORT),
        ("lines | sort B", SORT),
        ("sums | select A, x = B / 7 | set s = running(sum(x * 3))", ONE),
        ("sums p'r a, b * 2' rp'b > 50' fB", ONE),
        ("open left.csv | take 3", []),
        ("sums p'$n += b; r $n'", []),
    ],
)
def test_each_kind_of_stage(jobs, spell, stages):
    assert same(spell)
    ran = jobs()
    assert [len(job) for job in ran] == stages
    assert all(job[0] > 1 for job in ran)


@pytest.mark.usefixtures("tables")
def test_names_defs_and_lets_travel(weir, jobs):
    weir(
        "-c",
        "sides = open right.csv\nlet least = 4\ndef twice(x) = 2 * x\ndef big = where v > least",
    )
    spell = "open left.csv | big | join k sides | group w sum(twice(v))"
    plain = same(spell)
    assert len(jobs()) == 1
    there = weir(*MASTER, "--let", "least=9", "-c", spell, text=False).stdout
    assert there == weir("--let", "least=9", "-c", spell, text=False).stdout != plain
    assert len(jobs()) == 1


@pytest.mark.usefixtures("tables")
def test_names_and_files_are_made_on_the_cluster(weir, jobs):
    spell = "open left.csv | where v > 3"
    weir(*MASTER, "-c", f"some = {spell}\n{spell} | save some.csv")
    assert len(jobs()) == 2
    assert weir("some").stdout == weir("open", "some.csv").stdout == weir("-c", spell).stdout


@pytest.mark.parametrize("changed", ["left", "right"])
def test_a_name_follows_files_that_only_the_tasks_have_read(weir, jobs, changed):
    for name in "left", "right":
        Path(name).write_text("a\tb\n")
    assert weir(*MASTER, "-c", "both = left J[right] wcl\nboth").stdout.endswith("1\n")
    Path(changed).write_text("other\tkey\n")
    assert len(jobs()) == 1
    assert "stale" in weir("-c", ".streams").stdout


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("changed", ["left.csv", "right.csv"])
def test_a_file_may_grow_during_a_job_but_not_be_another(weir, monkeypatch, changed):
    job = [*MASTER, "-c", "open left.csv | join k right.csv | count"]
    monkeypatch.setenv("STAND_IN_BEFORE", f"echo >> {changed}")
    assert weir(*job).stdout == weir(*job[2:]).stdout
    monkeypatch.setenv("STAND_IN_BEFORE", f"truncate --size -9 {changed}")
    done = weir(*job, status=1)
    assert not done.stdout
    assert "another size on a worker" in done.stderr


@pytest.mark.usefixtures("tables")
def test_a_password_that_only_the_driver_needs_stays_there(weir, tmp_path):
    url = "postgres://ann:hunter2@/x?host=/none"
    cell = f"def fetch = open '{url}' --table t\nopen left.csv | freq k\nfetch"
    weir(*MASTER, "-c", cell, status=1)
    brief = (tmp_path / "jobs.brief").read_bytes()
    assert b"freq k" in brief
    assert b"hunter2" not in brief


def test_many_files_of_which_some_are_compressed(jobs):
    Path("in").mkdir()
    for n in range(9):
        text = "a,b\n" + "".join(f"{n},{m}\n" for m in range(n * n * 20))
        Path(f"in/{n}.csv").write_bytes(gzip.compress(text.encode()) if n % 3 else text.encode())
    same("open in --source from | where b % 50 == 0")
    assert jobs()[0][0] > 2


@pytest.mark.parametrize("split", ["300", "2K", "9K"])
def test_quoted_line_breaks_survive_any_cut(jobs, split, monkeypatch):
    monkeypatch.setenv("WEIR_SPLIT", split)
    rng = random.Random(split)
    notes = ['"a\nb"', "plain", '"x,""y""\n"', '"\n"', '"' + "1,looks like a row,2\n" * 40 + '"']
    rows = (f"{n},{rng.choice(notes)},{n % 5}\n" for n in range(80))
    Path("notes.csv").write_text("id,note,k\n" + "".join(rows))
    assert same("open notes.csv | set n = len(note)").count(b"\n") == 81
    assert jobs()[0][0] > 1


def write_amounts(*last, bad=()):
    rows = (f"n{n},{'oops' if n in bad else n}\n" for n in range(900))
    Path("amounts.csv").write_text("".join(["name,amount\n", *rows, *last]))


def test_a_total_is_judged_by_the_whole_file(jobs):
    write_amounts(f"Total,{sum(range(900))}\n")
    cell = "open amounts.csv | reduce count(), sum(amount)"
    assert run(*MASTER, "-c", cell) == run("-c", cell)
    assert jobs()[0][0] > 2


@pytest.mark.parametrize(
    "rest", ["set x = amount * 2", "group name sum(amount)", "where amount > 800 | take 5"]
)
def test_the_earliest_failure_is_given_with_its_line_and_no_rows(rest):
    write_amounts(bad=(500, 700))
    cell = f"open amounts.csv | {rest}"
    status, _, said = run("-c", cell)
    assert b"line 502" in said
    assert run(*MASTER, "-c", cell) == (status, b"", said)
    assert run(*MASTER, "-c", f"{cell} | save out.csv")[0] == 1
    assert not Path("out.csv").exists()


def test_a_failure_past_the_last_row_wanted_is_none():
    write_amounts(bad=(30, 700))
    assert same("open amounts.csv | where amount > 8 | take 5")


def test_a_key_need_be_in_only_one_range():
    Path("in.jsonl").write_text('{"a": 1}\n' * 900 + '{"rare": 2}\n' + '{"a": 1}\n' * 9)
    assert same("open in.jsonl | where rare > 1") == b'{"rare":2}\n'
    cell = "open in.jsonl | where rare > 1 or aa > 1 | count"
    assert run(*MASTER, "-c", cell) == run("-c", cell)


def test_a_key_that_clashes_in_only_one_range_is_renamed_in_all(jobs):
    Path("in.jsonl").write_text('{"a": 1}\n' * 900 + '{"a": 1, "b": 2}\n')
    Path("side.jsonl").write_text('{"a": 1, "b": 3}\n')
    assert same("open in.jsonl | join a side.jsonl").count(b"b_2") == 901
    assert len(jobs()) == 1


def test_a_note_has_its_line_in_the_file():
    Path("in.jsonl").write_text('{"a": 1}\n' * 700 + "{oops\n" + '{"a": 1}\n' * 200)
    cell = "open in.jsonl --skip-bad | reduce sum(a)"
    assert b"line 701" in run("-c", cell)[2]
    assert run(*MASTER, "-c", cell) == run("-c", cell)


@pytest.mark.usefixtures("tables")
def test_explain_shows_where_each_stage_runs_and_starts_nothing(weir, jobs):
    plan = weir("-c", ".cluster somewhere\n.explain open left.csv | sort v | skip 1").stdout
    assert [line for line in plan.splitlines() if line.startswith(("--", "send"))] == [
        "-- on Spark at somewhere",
        "-- stage 1, on the workers",
        "send by range to stage 2",
        "-- stage 2, on the workers",
        "send to the driver",
        "-- at the driver",
    ]
    weir(*MASTER, "--explain", "-c", "open left.csv | where v > 3 | pivot k t count()")
    assert weir(*MASTER, "--explain", "n3").stdout.startswith("-- at the driver\n")
    assert not jobs()


def test_previews_stay_here_and_cluster_off_ends_it(jobs, terminal):
    terminal.start()
    assert "on Spark at somewhere" in terminal.enter(".cluster somewhere")
    terminal.type("open sales.csv | where id == 7 | select city")
    terminal.wait_for(r"^Oslo\n1 row\Z")
    assert not jobs()
    assert "Oslo" in terminal.enter("open sales.csv | where id == 7 | select city")
    assert len(jobs()) == 1
    assert "on this machine" in terminal.enter(".cluster off")
    assert "Oslo" in terminal.enter("open sales.csv | where id == 7 | select id, city")
    assert not jobs()


def test_the_result_of_a_job_is_reused_at_the_prompt(jobs, terminal):
    terminal.start("STAND_IN_BEFORE='sleep 0.1' weir")  # a quicker job is not worth keeping
    terminal.enter(".cluster somewhere")
    assert "Oslo" in terminal.enter("open sales.csv | group city total = sum(qty)")
    assert len(jobs()) == 1
    assert "reused the rows after group" in terminal.enter("| sort total")
    assert not jobs()


@pytest.mark.parametrize(("first", "runs"), [(5, 1), ("NA", 2)])
def test_a_top_k_ranks_markers_by_all_the_tasks(jobs, first, runs):
    """A marker is nil, and comes last, only if some row has a number."""
    values = [first, "zebra", "NA"] * 150 + [7, "NA"] * 150
    rows = (json.dumps({"n": n, "v": v}) + "\n" for n, v in enumerate(values))
    Path("in.jsonl").write_text("".join(rows))
    same("open in.jsonl | sort v:desc | take 160")
    assert [len(job) for job in jobs()] == runs * ONE
