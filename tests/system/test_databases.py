"""SQLite files, and a real PostgreSQL server on a Unix socket."""

import os
import random
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest


@contextmanager
def started_server():
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    home = tempfile.mkdtemp()
    user = None if os.getuid() else "nobody"
    shutil.chown(home, user or os.getuid())

    def run(tool, *words):
        command = [tools / tool, "-D", f"{home}/data", *words]
        subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "-U", "ann", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
    settings = f"-k {home} -h '' -F -c DateStyle=German -c TimeZone=Asia/Tokyo"
    start = partial(run, "pg_ctl", "-w", "-l", f"{home}/log", "-o", settings, "start")
    start()
    try:
        yield f"postgres://ann:hunter2@/postgres?host={home}", start
    finally:
        with suppress(subprocess.CalledProcessError):  # a test may have killed it
            run("pg_ctl", "-m", "immediate", "stop")
        shutil.rmtree(home)


@pytest.fixture(scope="module")
def server():
    with started_server() as (url, _):
        yield url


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


def test_a_numeric_of_no_precision_loses_no_digit(weir, server):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    digits = ["0.12345678901234567", "1234567890123456.7", "-1.5"]
    execute(server, f"create table exact as select unnest(array[{', '.join(digits)}]) n")
    read = ["open", server, "--table", "exact"]
    for target in (["a.parquet"], ["a.arrow"], ["a.xlsx"], ["a.db", "--table", "t"]):
        weir(*read, "save", *target)
        saved = weir("open", target[0]).stdout.split()[1:]
        assert list(map(Decimal, saved)) == list(map(Decimal, digits)), target
    assert pq.read_schema("a.parquet").types == [pa.decimal128(38, 17)]
    weir(*read, "save", server, "--table", "exact", "--append")
    assert execute(server, "table exact").split() == digits * 2
    for beyond in ("1e40", "'infinity'"):
        weir("open", server, "--query", f"values (1.5), ({beyond}::numeric)", "save", "a.parquet")
        assert pq.read_schema("a.parquet").types == [pa.string()]


def test_every_type_appends_back_to_its_table(weir, server):
    execute(
        server,
        r"""create type pair as (x int, y text); create type mood as enum ('a', 'b');
        create table kinds (id int generated always as identity, m int[], t text[], p pair,
            ps pair[], js jsonb[], e mood[], i interval, ip inet, r int4range, c money, b bytea,
            bs bytea[], n numeric[], d date, z timestamptz, zs timestamptz[], bits bit(3));
        insert into kinds values (default, '{{1,2},{3,NULL}}', array['a,"\', 'NULL', '', null],
            (1, 'a "b'), array[(1, 'x')::pair], array['{"a": 1}'::jsonb], '{a,b}', '1 mon -2 days',
            '10.0.0.0/8', '[1,4)', 12.5, '\x00ff', array['\x00'::bytea],
            '{1.123456789012345678901,NaN}', 'infinity', '-infinity', '{2024-01-01 10:00Z}', '101');
        insert into kinds (m, p, d, z) values ('{}', '(,)', '2024-01-25', '2024-01-25 10:00:00.5');
        insert into kinds default values""",
    )
    before = execute(server, "select kinds from kinds")
    weir("open", server, "--table", "Kinds", "save", server, "--table", "Kinds", "--append")
    assert execute(server, "select kinds from kinds") == before * 2


def test_a_table_in_the_way_is_reported_before_the_input_is_read(weir, database):
    save = ["save", database, "--table", "taken"]
    weir("n1", *save)
    assert "already has" in weir("e[touch ran]", *save, status=1).stderr
    assert not Path("ran").exists()


def test_a_query_has_many_forms(weir, database):
    queries = {
        "with a as (select 1) select * from a": "1",
        "values (1) -- one;": "1",
        "select '; --' as \"a;\" /* ; */; -- it's one\n; /* */": "; --",
    }
    execute(database, "create table single as select 1")
    if "://" in database:
        queries |= {
            "table single;": "1",
            "select $a$;$$'$a$ as x$y$ /* /* */ ; */; --": ";$$'",
            r"select e'\';'';' where '\' <> ''; --": "';';",
        }
    for query, value in queries.items():
        assert weir("open", database, "--query", query).stdout.splitlines()[1:] == [value]


def test_odd_names_and_values_survive_round_trips(weir, database):
    text = (
        'id,big,huge,"a ""b",select,rowid,é\n'
        "007,9223372036854775807,123456789012345678901234567890,\\N,1e5,2,0.1\n"
        '010,-9223372036854775808,1,"a\t\nb",x,1,\n'
    )
    Path("a.csv").write_text(text)
    weir("open", "a.csv", "save", database, "--table", "trip é")
    weir("open", database, "--table", "trip é", "save", "a.parquet")
    weir("open", "a.parquet", "save", database, "--table", "order")
    assert weir("open", database, "--table", "order", "to", "csv").stdout == text


def test_bytes_survive_or_are_refused(weir, database):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = pa.table({"b": [b"\0\xff\\", b"", None], "t": ["a\0b", "", None]})
    pq.write_table(rows, "a.parquet")
    save = ["save", database, "--table", "bytes"]
    if "://" in database:  # its text cannot hold a NUL
        assert "0x00" in weir("open", "a.parquet", *save, status=1).stderr
        rows = rows.select(["b"])
    weir("open", "a.parquet", "select", ",".join(rows.column_names), *save)
    weir("open", *save[1:], "save", "b.parquet")
    assert pq.read_table("b.parquet") == rows


def test_a_glob_of_files_lines_columns_up(weir):
    weir("rows", '{"a":1}', "save", "1.db", "--table", "t")
    weir("rows", '{"b":2,"a":3}', "save", "2.db", "--table", "t")
    for spell in (["open", "*.db"], ["open", "*.db", "--table", "t"], ["*.db", "take", "9"]):
        assert weir(*spell, "to", "csv").stdout == "a,b\n1,\n3,2\n"


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_server_in_another_encoding(weir, server, encoding):
    execute(server, f"""create database "{encoding}" encoding '{encoding}' template template0""")
    place = [server.replace("/postgres?", f"/{encoding}?"), "--table", "é"]
    weir("rows", '{"é":"ü"}', "save", *place)
    assert weir("open", *place, "where", 'é != "€"').stdout == "é\nü\n"
    weir("rows", '{"é":"€"}', "save", *place, "--append", status=int(encoding == "LATIN1"))


def test_a_file_in_utf_16(weir):
    execute("a.db", "pragma encoding = utf16; create table t as select 'a' k, 'é€' é")
    assert weir("open", "a.db", "where", 'k == "a"').stdout == "k\té\na\té€\n"


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_scan_sees_one_snapshot_while_another_program_commits(weir, mode):
    execute(
        "a.db",
        f"pragma journal_mode = {mode}; create table t as select 0 n from generate_series(1, 60000)",
    )
    done = threading.Event()

    def transfer():
        with closing(sqlite3.connect("a.db", isolation_level=None, timeout=120)) as writer:
            writer.execute("pragma synchronous = off")
            while not done.wait(0.002):
                writer.execute("update t set n = n + 1 where rowid in (1, 30000, 60000)")

    thread = threading.Thread(target=transfer)
    thread.start()
    try:
        seen = set()
        while len(seen) < 10:
            scan = weir(
                "open", "a.db", "where", "n * 1 > 0", env={**os.environ, "WEIR_THREADS": "4"}
            )
            counts = scan.stdout.split()[1:]
            assert counts == counts[:1] * 3
            seen.update(counts)
            assert thread.is_alive()
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("verb", ["open", "save"])
def test_ctrl_c_ends_a_wait_for_a_silent_server(verb):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        url = f"postgres://ann@127.0.0.1:{silent.getsockname()[1]}/x"
        command = ["weir", "n1", verb, url, "--table", "t"]
        with subprocess.Popen(command) as process, silent.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert process.wait(60) in (130, -signal.SIGINT)


def test_an_interrupt_in_a_notebook_hangs_up_on_a_silent_server(kernel):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        kernel.client.execute(f"open postgres://127.0.0.1:{silent.getsockname()[1]}/x --table t")
        with silent.accept()[0] as link:
            link.settimeout(60)
            kernel.manager.interrupt_kernel()
            while link.recv(4096):
                pass


def test_connect_timeout_ends_a_wait_or_moves_on_to_the_next_host(weir, server):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as silent:
        port = silent.getsockname()[1]
        alone = f"postgres://ann@127.0.0.1:{port}/x?connect_timeout=1"
        assert "no answer within" in weir("open", alone, "--table", "t", status=1).stderr
        # That connection has filled the backlog, so the next is never accepted.
        both = server.replace("host=", f"connect_timeout=2&port={port},5432&host=127.0.0.1,")
        assert weir("open", both, "--query", "select 7 n").stdout == "n\n7\n"


def test_a_server_that_is_killed_gives_no_answer_and_saves_nothing():
    with started_server() as (url, start):
        execute(url, """create table t ("A" int check ("A" < 5000 or pg_sleep(600) is null))""")
        query = "select pg_sleep(n / 50000 * 600) from generate_series(1, 50000) n"
        clients = [
            subprocess.Popen(["weir", *spell], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            for spell in (
                ["open", url, "--query", query, "count"],
                ["n200000", "save", url, "--table", "t", "--append"],
            )
        ]
        sleepers = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
        while execute(url, sleepers) != "2\n":
            assert all(client.poll() is None for client in clients)
        data = Path(execute(url, "show data_directory").strip())
        leader = int((data / "postmaster.pid").read_text().split()[0])
        children = Path(f"/proc/{leader}/task/{leader}/children").read_text().split()
        for pid in [leader, *map(int, children)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for client in clients:
            out, err = client.communicate(timeout=60)
            assert (client.returncode, out) == (1, b"")
            assert b"lost the connection" in err
        for lock in (data / "postmaster.pid", *data.parent.glob("*.lock")):
            lock.unlink()  # the process that they name may linger as a zombie
        start()
        assert execute(url, "select count(*) from t") == "0\n"


@pytest.mark.parametrize(
    ("library", "package", "place"),
    [
        ("libsqlite3.so.0", "libsqlite3-0", "a.db"),
        ("libpq.so.5", "libpq5", "postgres://?host=/none"),
    ],
)
def test_a_library_that_cannot_be_loaded_names_its_package(weir, folder, library, package, place):
    Path(library).touch()
    env = {**os.environ, "LD_LIBRARY_PATH": str(folder)}
    assert package in weir("n1", "save", place, "--table", "t", env=env, status=1).stderr
    assert not Path("a.db").exists()


def test_a_preview_reads_sqlite_and_connects_to_no_server(weir, prompt):
    weir("rows", '{"city":"Oslo"}', "save", "a.db", "--table", "t")
    prompt.type("open a.db --query 'select upper(city) from t'")
    prompt.wait_for(r"^OSLO\n1 row")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgres://127.0.0.1:{silent.getsockname()[1]}/x"
        for verb, rest in [("open", "--query 'select 1' | count"), ("save", "--table t")]:
            prompt.press("C-c")
            prompt.type(f"n3 | {verb} {url} {rest}")
            prompt.wait_for("stopped before " + verb)
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()
