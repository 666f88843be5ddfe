"""SQLite files, and a real PostgreSQL server on a Unix socket."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def server():
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    home = tempfile.mkdtemp()
    user = None if os.getuid() else "nobody"
    shutil.chown(home, user or os.getuid())

    def run(tool, *words):
        command = [tools / tool, "-D", f"{home}/data", *words]
        subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "-U", "ann", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
    settings = f"-k {home} -h '' -F -c DateStyle=German -c TimeZone=Asia/Tokyo"
    run("pg_ctl", "-w", "-l", f"{home}/log", "-o", settings, "start")
    yield f"postgres://ann:hunter2@/postgres?host={home}"
    run("pg_ctl", "-m", "immediate", "stop")
    shutil.rmtree(home)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return "a.db" if request.param == "sqlite" else request.getfixturevalue("server")


def execute(database, sql):
    command = ["psql", "-XAtq", "-vON_ERROR_STOP=1"] if "://" in database else ["sqlite3"]
    done = subprocess.run(
        [*command, database], input=sql, text=True, stdout=subprocess.PIPE, check=True
    )
    return done.stdout


def test_postgres_values_arrive_typed_and_leave_so(weir, server):
    execute(
        server,
        """create table typed as select -7 i, (-1.5)::numeric(9, 2) n, 0.1::float4 f, true b,
        1e20::numeric w, date '2024-01-25' d, timestamp '2024-01-25 10:00:00.5' l,
        timestamptz '2024-01-25 10:00+01' z, '007' t, '' e, null::text u, array[1, 2] a""",
    )
    row = (
        '{"i":-7,"n":-1.50,"f":0.1,"b":true,"w":100000000000000000000,"d":"2024-01-25",'
        '"l":"2024-01-25T10:00:00.5","z":"2024-01-25T09:00:00Z","t":"007","e":"","u":null,'
        '"a":[1,2]}\n'
    )
    assert weir("open", server, "--table", "public.typed", "to", "jsonl").stdout == row
    weir("open", server, "--table", "typed", "drop", "w", "save", server, "--table", "copied")
    listed = "select i, n, f, b, d, l, z, t, e, u is null from"
    assert execute(server, f"{listed} copied") == execute(server, f"{listed} typed")


def test_a_save_replaces_nothing_unless_told(weir, database):
    table = ["--table", 'it\'s "odd"; --']
    save = ["save", database, *table]
    weir("rows", '{"a b":1,"c":"x\\\\y"}', *save)
    assert "--replace" in weir("rows", '{"a b":2}', *save, status=1).stderr
    assert "no column d" in weir("rows", '{"d":2}', *save, "--append", status=1).stderr
    weir("rows", '{"c":"z","a b":2}', *save, "--append")
    weir("open", database, *table, "take", "5", *save, "--replace")
    assert weir("open", database, *table, "to", "csv").stdout == "a b,c\n1,x\\y\n2,z\n"


def test_a_failed_save_changes_nothing(weir, database):
    execute(database, "create table kept (n int unique); insert into kept values (2)")
    weir("rows", '[{"n":1},{"n":2}]', "save", database, "--table", "kept", "--append", status=1)
    weir("open", database, "--query", "delete from kept", status=2)
    assert execute(database, "select n from kept") == "2\n"


def test_pushed_filters_choose_the_same_rows(weir, database):
    draw = random.Random(1).choice
    odd = "'NaN'" if "://" in database else "'7'"
    rows = ", ".join(
        f"({draw([1, 2, 7, 'null'])}, {draw([0.1, 2, odd, 'null'])}, {draw(TEXTS)})"
        for _ in range(20000)
    )
    execute(
        database,
        f"create table mixed (i int, r real, t text); insert into mixed values {rows};"
        "create index by_i on mixed (i, r)",
    )
    tests = [f"{c} {op} {k}" for c in "ir" for op in ("==", "!=", "<", ">=") for k in (0.1, 2, 7)]
    tests += [f"{c} {op} nil" for c in "irt" for op in ("==", "!=")] + ['t == "a"', 't == ""'] * 4
    for _ in range(20):
        spell = ["open", database, "--table", "mixed", "where", f"{draw(tests)} and {draw(tests)}"]
        spell += draw([[], ["select", "t"], ["take", "9"]])
        plain = weir(*spell, env={**os.environ, "WEIR_RULES": "off"})
        assert weir(*spell).stdout.splitlines() == plain.stdout.splitlines(), spell


TEXTS = ["'a'", "'A'", "''", "'a '", "null"]


def test_a_name_follows_the_write_ahead_log(weir):
    writer = sqlite3.connect("a.db", isolation_level=None)
    writer.executescript("pragma journal_mode = wal; create table t (n); insert into t values (1)")
    weir("-c", "live = open a.db")
    writer.execute("insert into t values (2)")
    assert weir("-c", "live | count").stdout.split()[-1] == "2"
    writer.execute("insert into t values (3)")
    writer.close()
    assert weir("-c", "live | count").stdout.split()[-1] == "3"


def test_ctrl_c_cancels_a_query_on_the_server(server):
    sleepers = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
    with subprocess.Popen(["weir", "open", server, "--query", "select pg_sleep(600)"]) as process:
        while execute(server, sleepers) == "0\n":
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (130, -signal.SIGINT)


def test_a_lost_connection_gives_no_answer_and_no_password(weir, server):
    query = """select case when n = 50000 then pg_terminate_backend(pg_backend_pid()) end
               from generate_series(1, 100000) n"""
    done = weir("open", server, "--query", query, "count", status=1)
    assert not done.stdout
    assert "connection" in done.stderr
    assert "hunter2" not in done.stderr + weir("open", server + "&x=%z", status=2).stderr


def test_a_connection_lost_in_mid_write_changes_nothing(weir, server):
    execute(
        server,
        """create table cut ("A" int
           check ("A" <> 50000 or pg_terminate_backend(pg_backend_pid())))""",
    )
    done = weir("n100000", "save", server, "--table", "cut", "--append", status=1)
    assert "connection" in done.stderr
    assert execute(server, "select count(*) from cut") == "0\n"


def test_a_locked_file_is_an_error(weir):
    with closing(sqlite3.connect("a.db", isolation_level=None)) as writer:
        writer.executescript("create table t (n); begin exclusive")
        assert "locked" in weir("open", "a.db", status=1).stderr


def test_a_file_is_a_side_of_a_join(weir):
    weir("rows", '{"k":1,"v":2}', "save", "a.db", "--table", "t")
    assert weir("open", "a.db", "join", "k", "a.db", "count").stdout == "1\n"


def test_a_name_is_a_snapshot_that_holds_no_password(weir, server, tmp_path):
    execute(server, "create table once as select 1 n")
    spell = f"open '{server}' --table once"
    weir("-c", f"kept = {spell}")
    execute(server, "insert into once values (2)")
    assert weir("-c", "kept | count").stdout == "1\n"
    assert "hunter2" not in weir("-c", f".explain {spell} | save '{server}' --table t").stdout
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert stored
    assert not any(b"hunter2" in content for content in stored)
