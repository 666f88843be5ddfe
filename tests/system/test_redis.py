"""Sketches are interchangeable with those of a real redis-server, which each module run starts."""

import base64
import contextlib
import json
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

PASSWORD = "s3cr3t-p@ss"
ESCAPED = "s3cr3t-p%40ss"
FILL = """
for from = ARGV[1] + 1, tonumber(ARGV[2]), 1000 do
    local items = {}
    for item = from, math.min(from + 999, tonumber(ARGV[2])) do
        items[#items + 1] = string.format('%d', item)
    end
    redis.call('PFADD', KEYS[1], unpack(items))
end
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, port, *login):
        self.port = port
        self.url = f"redis://127.0.0.1:{port}/"
        self.client = ["redis-cli", "-h", "127.0.0.1", "-p", str(port), "--raw", *login]

    def raw(self, *words, last=None):
        command = [*self.client, *(["-x"] if last else []), *map(str, words)]
        return subprocess.run(command, input=last or b"", capture_output=True).stdout[:-1]

    def __call__(self, *words, last=None):
        return self.raw(*words, last=last).decode()

    def fill(self, key, after, last):
        self("PFADD", key)
        self("EVAL", FILL, 1, key, after, last)


@contextlib.contextmanager
def running(folder, password=None, settings=()):
    port = free_port()
    options = ["--port", str(port), "--bind", "127.0.0.1", "--save", "", "--dir", folder]
    options += ["--requirepass", password] if password else []
    options += settings
    server = Server(port, *(["-a", password] if password else []))
    with subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL) as process:
        try:
            while f"process_id:{process.pid}\r" not in server("INFO", "server"):
                assert process.poll() is None
                time.sleep(0.01)
            yield server
        finally:
            process.kill()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with running(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis(started):
    started("FLUSHALL")
    return started


@pytest.fixture
def locked(tmp_path, monkeypatch):
    monkeypatch.delenv("WEIR_REDIS_PASSWORD", raising=False)
    with running(tmp_path, PASSWORD) as server:
        yield server


@pytest.fixture
def cell(weir):
    return lambda text, **options: weir("-c", text, **options)


def body(done):
    return [line.split("\t") for line in done.stdout.splitlines()[1:]]


def test_counts_and_registers_are_redis_s_own_up_to_ten_million(cell, redis):
    sizes = [0, 1, 2, 100, 767, 769, 1000, 1600, 1700, 10**4, 10**5, 10**6, 10**7]
    for before, size in zip([0, *sizes], sizes, strict=False):
        redis.fill("theirs", before, size)
        items = f"n{size + 1} | where a <= {size}"
        [[count, text]] = body(cell(f"{items} | reduce approx_distinct(a), hll(a)"))
        ours, theirs = base64.b64decode(text), redis.raw("GET", "theirs")
        assert count == redis("PFCOUNT", "theirs")
        assert ours[:5] == theirs[:5] == (b"HYLL\1" if size < 1700 else b"HYLL\0")
        assert size < 1700 or (len(ours), ours[16:]) == (12304, theirs[16:])
        redis("SET", "ours", last=ours)
        assert redis("PFCOUNT", "ours") == redis("PFCOUNT", "ours", "theirs") == count
        assert body(cell(f"open {redis.url}theirs | select hll_count(value)")) == [[count]]


def test_items_of_any_length_hash_alike(cell, redis):
    items = ["é☃" * (n % 3) + "abcdefghij"[n % 10] * n for n in range(1, 80)]
    Path("items.txt").write_text("".join(item + "\n" for item in items))
    redis("PFADD", "theirs", *items)
    theirs = body(cell(f"open {redis.url}theirs | reduce hll_merge(value)"))
    assert body(cell("items.txt | reduce hll(a)")) == theirs


@pytest.mark.parametrize("theirs", [50, 50_000])
@pytest.mark.parametrize("ours", [70, 70_000])
def test_each_merges_the_other_s_sparse_and_dense(cell, redis, theirs, ours):
    redis.fill("key", 10**6, 10**6 + theirs)
    redis.fill("all", 10**6, 10**6 + theirs)
    redis.fill("all", 0, ours)
    wanted = redis("PFCOUNT", "all")
    both = f"n{ours} | reduce value = hll(a) | union [ open {redis.url}key ]"
    assert body(cell(f"{both} | reduce hll_count(hll_merge(value))")) == [[wanted]]
    for _ in range(2):
        assert cell(f"n{ours} | reduce hll(a) | save {redis.url}key").stdout == f"{redis.url}key\n"
        assert redis("PFCOUNT", "key") == wanted
    assert redis("DBSIZE") == "2"


def test_many_keys_are_named_by_their_columns_and_come_back_in_order(cell, redis):
    cell(f"n9000 | group 'x = a % 3, y = a % 1000' hll(a) | save {redis.url}day:")
    redis("SET", "night:0:0", "other")
    rows = body(cell(f"open '{redis.url}day:*' | select key, hll_count(value)"))
    assert [key for key, _ in rows] == sorted(f"day:{x}:{y}" for x in range(3) for y in range(1000))
    assert rows[0][1] == redis("PFCOUNT", "day:0:0") == "3"
    assert body(cell(f"open '{redis.url}night*'")) == [["night:0:0", "other"]]
    assert cell(f"open '{redis.url}none*'").stdout == "key\tvalue\n"


def test_a_cell_is_only_ever_part_of_a_key(weir, redis):
    keys = ["\r\nFLUSHALL\r\n", "%s%n", "*", "a b", "nul\0x", "{tag}"]
    redis("SET", "kept", 1)
    rows = json.dumps([{"k": key} for key in keys])
    weir("rows", rows, "group", "k", "s = hll(k)", "save", redis.url + "p:")
    found = weir("open", redis.url + "p:*", "select", "key", "to", "json").stdout
    assert [row["key"] for row in json.loads(found)] == [f"p:{key}" for key in keys]
    assert (redis("GET", "kept"), redis("DBSIZE")) == ("1", "7")


def test_databases_and_expiry(cell, redis):
    cell(f"n5 | reduce hll(a) | save {redis.url}3/key --ttl 5000")
    cell(f"n9 | reduce hll(a) | save {redis.url}3/key")
    assert redis("DBSIZE") == "0"
    assert 0 < int(redis("-n", 3, "TTL", "key")) <= 5000
    assert body(cell(f"open {redis.url}3/ | select key, hll_count(value)")) == [["key", "9"]]
    assert "/0/" in cell(f"open {redis.url}99/key", status=1).stderr


def test_a_key_of_another_type_is_named_and_left_alone(cell, redis):
    redis("RPUSH", "k:2", "precious")
    failed = cell(f"n3 | group a hll(a) | save {redis.url}k: --ttl 5000", status=1)
    assert "the key k:2 holds another type" in failed.stderr
    assert "2 keys were written" in failed.stderr
    assert (redis("LRANGE", "k:2", 0, 9), redis("TTL", "k:2")) == ("precious", "-1")
    assert redis("DBSIZE") == "3"
    assert "the key k:2 holds another type" in cell(f"open '{redis.url}k:*'", status=1).stderr


def test_a_malformed_sketch_on_either_side(cell, redis):
    failed = cell(
        f'n3 | group a s = hll(a) | union [ rows \'{{"A":4,"s":"x"}}\' ] | save {redis.url}k:',
        status=1,
    )
    assert "not a sketch" in failed.stderr
    assert "0 keys were written" in failed.stderr
    assert redis("DBSIZE") == "0"
    redis("SET", "bad", last=b"HYLL\1" + bytes(11) + b"\x7f\x00")
    assert "the key bad holds a damaged" in cell(f"open {redis.url}bad", status=1).stderr
    failed = cell(f"n3 | reduce hll(a) | save {redis.url}bad", status=1)
    assert "the key bad holds a damaged sketch; 0 keys were written" in failed.stderr


def test_a_refused_connection(cell):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        failed = cell(f"n3 | reduce hll(a) | save redis://{address}/k", status=1)
    assert f"cannot connect to Redis at {address}: Connection refused; 0 keys" in failed.stderr


def test_a_server_that_goes_away(cell):
    def answer_two_merges(listener):
        with listener.accept()[0] as link:
            link.recv(100)
            link.sendall(b"+PONG\r\n")
            link.recv(100)
            link.sendall(b"-ERR unknown command\r\n" * 2)
            heard = b""
            while heard.count(b"EXEC") < 5:
                heard += link.recv(1 << 16)
            link.sendall((b"+OK\r\n" + b"+QUEUED\r\n" * 3 + b"*3\r\n+OK\r\n+OK\r\n:1\r\n") * 2)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_two_merges, args=[listener], daemon=True).start()
        url = f"redis://127.0.0.1:{listener.getsockname()[1]}/k:"
        failed = cell(f"i[a 1] i[a 2] i[a 3] i[a 4] i[a 5] | group b hll(a) | save {url}", status=1)
    assert "lost the connection" in failed.stderr
    assert "2 keys were written" in failed.stderr


def test_passwords_and_users(cell, locked, monkeypatch):
    host = f"127.0.0.1:{locked.port}"
    assert "wants a password" in cell(f"open {locked.url}k", status=1).stderr
    cell(f"n5 | reduce hll(a) | save redis://:{ESCAPED}@{host}/k")
    locked("ACL", "SETUSER", "ann", "on", ">other", "~k*", "+@all")
    cell(f"n7 | reduce hll(a) | save redis://ann:other@{host}/k")
    monkeypatch.setenv("WEIR_REDIS_PASSWORD", PASSWORD)
    assert body(cell(f"open {locked.url}k | select hll_count(value)")) == [["7"]]


def test_a_password_is_never_shown_or_stored(weir, cell, locked, tmp_path, monkeypatch):
    url = f"redis://:{ESCAPED}@127.0.0.1:{locked.port}/k"
    runs = [
        cell(f"n5 | reduce hll(a) | save {url}"),
        cell(f"kept = open {url}"),
        cell(f"def publish = save {url}"),
        cell(f".stages open {url}"),
        weir("--explain", "open", url, "save", url),
        cell(".streams\n.export out.weir\n.export out.ipynb"),
        cell(f"open {url.replace('p%40ss', 'wrong')}", status=1),
        cell(f"open {url.replace('%40', '/')}", status=2),
        cell(f"open {url}{'x' * 30} | select nowhere, {'key, ' * 40} key", status=2),
        cell(f"open {url.replace('redis:', 'rediss:')}", status=2),
        weir(url, status=2),
    ]
    assert not [run.args for run in runs if "s3cr3t" in run.stdout + run.stderr]
    stored = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(stored) > 2
    assert not [path for path in stored if b"s3cr3t" in path.read_bytes()]
    monkeypatch.setenv("WEIR_REDIS_PASSWORD", PASSWORD)
    locked("PFADD", "k", "one more")
    assert body(cell(".refresh kept\nkept | select hll_count(value)")) == [["6"]]


def test_a_node_of_a_cluster_is_refused(cell, tmp_path):
    settings = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
    with running(tmp_path, settings=settings) as node:
        node("CLUSTER", "ADDSLOTSRANGE", 0, 8000)
        node("ACL", "SETUSER", "ann", "on", ">pw", "~*", "+@read", "+@write")
        for url in (node.url, node.url.replace("//", "//ann:pw@")):
            assert "Redis Cluster" in cell(f"open '{url}v:*'", status=1).stderr
            assert "Redis Cluster" in cell(f"n3 | reduce hll(a) | save {url}v", status=1).stderr


def test_plain_strings_come_as_they_are(weir, redis):
    values = {"": "nameless", "a": "HYLLAND", "b": "HYLL is how a sketch starts", "c": "HYLL"}
    values |= {"d": ""}
    for key, value in values.items():
        redis("SET", key, value)
    rows = json.loads(weir("open", redis.url, "to", "json").stdout)
    assert {row["key"]: row["value"] for row in rows} == values


def test_a_connection_that_closes_under_a_slow_reader_is_made_again(redis):
    redis("EVAL", "for n = 1, 30000 do redis.call('SET', 't:' .. n, ('x'):rep(99) .. n) end", 0)
    with subprocess.Popen(["weir", "open", redis.url + "t:*"], stdout=subprocess.PIPE) as reading:
        lines = [reading.stdout.readline() for _ in range(2)]
        assert redis("CLIENT", "KILL", "TYPE", "normal") == "1"
        lines += reading.stdout
    assert reading.returncode == 0
    assert lines[1:] == sorted(b"t:%d\t%s%d\n" % (n, b"x" * 99, n) for n in range(1, 30001))


def test_a_full_server_gives_its_reason(cell, locked):
    with socket.create_connection(("127.0.0.1", locked.port)):
        locked("CONFIG", "SET", "maxclients", 1)
        for url in (locked.url, locked.url.replace("//", f"//:{ESCAPED}@")):
            assert "max number of clients" in cell(f"open {url}k", status=1).stderr


def test_a_password_for_a_server_that_has_none(cell, redis):
    assert "has no password" in cell(f"open {redis.url.replace('//', '//:pw@')}k", status=1).stderr


def test_escapes_in_a_url_are_bytes_of_the_key(weir, redis):
    for path in ("x%20y", "a%3Fb=1", "a%2Ab=1", "100%"):
        weir("n3", "reduce", "hll(a)", "save", redis.url + path)
    assert sorted(redis("KEYS", "*").splitlines()) == ["100%", "a*b=1", "a?b=1", "x y"]
    for path, keys in [("x%20y", ["x y"]), ("a%3Fb*", ["a?b=1"]), ("a?b*", ["a*b=1", "a?b=1"])]:
        assert [key for key, _ in body(weir("open", redis.url + path))] == keys


@pytest.mark.parametrize("tail", ["/0?protocol=3", "?db=1", "/0/k*?socket_timeout=5&db=1"])
def test_options_in_a_url_are_refused(weir, redis, tail):
    assert "takes no options" in weir("open", redis.url[:-1] + tail, status=2).stderr


def test_tls_is_refused_by_name(cell, redis):
    url = redis.url.replace("redis:", "rediss:")
    for spell in (f"open '{url}k*'", f"n3 | reduce hll(a) | save {url}k"):
        assert "over TLS" in cell(spell, status=2).stderr


def test_rows_that_differ_do_not_merge_into_one_key(cell, redis):
    def save(rows, status):
        Path("t.csv").write_text("a,b,v\n" + rows)
        return cell(f"open t.csv | group a,b hll(v) | save {redis.url}k:", status=status)

    assert "merge into the key k:a:b:c" in save("x,y,1\na:b,c,2\na,b:c,3\n", 1).stderr
    assert redis("DBSIZE") == "0"
    save("a:b,c,2\na,b:d,3\n", 0)
    assert sorted(redis("KEYS", "*").split()) == ["k:a:b:c", "k:a:b:d"]
