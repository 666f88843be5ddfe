"""S3, and ranges over HTTP, against rclone on the loopback address."""

import collections
import gzip
import itertools
import os
import random
import shutil
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from jobs import wait_until
from object_store import KEY_ID, SECRET, Answer, Rclone, refusal, relaying
from test_web import make_certificate

openpyxl = pytest.importorskip("openpyxl")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

MB = 1 << 20
LARGE_ROWS = 3_000_000  # of n, whose 23 MB are several ranges, and three parts of an upload
LARGE_SUM = f"{LARGE_ROWS * (LARGE_ROWS + 1) // 2}\n"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    server = Rclone(
        tmp_path_factory.mktemp("s3") / "root", "--etag-hash", "CRC32"
    )  # as it is quick
    yield server
    server.kill()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.txt"
    path.write_text("".join(f"{n}\n" for n in range(1, LARGE_ROWS + 1)))
    return path


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Twenty columns that do not compress, in small pages, in groups that workers must share."""
    path, rows, bits = tmp_path_factory.mktemp("wide") / "wide.parquet", 600_000, random.Random(1)
    columns = {"id": pa.array(range(rows))}
    for c in range(19):
        noise = pa.py_buffer(bits.randbytes(2 * rows))
        columns[f"c{c}"] = pa.Array.from_buffers(pa.int16(), rows, [None, noise])
    options = {"use_dictionary": False, "data_page_size": 8192, "write_page_index": True}
    pq.write_table(pa.table(columns), path, row_group_size=300_000, **options)
    return path


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Leave no setting of the user's, and give a function that names the endpoint."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "WEIR_HTTP_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return lambda port, scheme="http": monkeypatch.setenv(
        "AWS_ENDPOINT_URL", f"{scheme}://127.0.0.1:{port}"
    )


@pytest.fixture
def bucket(store, use):
    """The folder of the bucket s3://data, which has a.csv."""
    use(store.port)
    path = store.root / "data"
    shutil.rmtree(path, ignore_errors=True)
    put(path, "a.csv", "n\n1\n")
    return path


@pytest.fixture
def relay(store, bucket, use):
    with relaying(store.port) as started:
        use(started.server_port)
        yield started


@pytest.fixture
def own_store(tmp_path, use):
    """Start a server that only this test uses."""
    started = []

    def start(*options, **named):
        put(tmp_path / "root" / "data", "a.csv", "n\n1\n")
        started.append(Rclone(tmp_path / "root", *options, **named))
        use(started[0].port)
        return started[0]

    yield start
    for server in started:
        server.kill()


def put(folder, key, content):
    path = folder / key
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def files_of(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def total(weir, *source, **options):
    return weir(*source, "reduce", "sum($1)", "to", "tsv", "--no-header", **options)


def is_later_range(request):
    return not request.headers.get("Range", "bytes=0-").startswith("bytes=0-")


# Reading


@pytest.mark.parametrize(
    "extension", ["csv", "tsv.gz", "jsonl.zst", "json", "parquet", "parquet.gz", "arrow", "arrows"]
)
def test_each_format_is_saved_and_read_as_on_a_disk(weir, bucket, extension):
    rows, path = '[{"k":"a b","n":1},{"k":"é","n":2}]', f"s3://data/out/x.{extension}"
    assert weir("rows", rows, "save", path).stdout == f"{path}\n"
    weir("rows", rows, "save", f"x.{extension}")
    assert files_of(bucket / "out") == files_of(Path())
    assert weir("open", path, "to", "csv").stdout == "k,n\na b,1\né,2\n"


def test_an_object_with_no_extension_goes_by_its_content(weir, bucket):
    pq.write_table(pa.table({"n": [1]}), bucket / "p")
    weir("rows", '{"n":2}', "save", "f.arrow")
    shutil.copy("f.arrow", bucket / "f")
    put(bucket, "z", gzip.compress(b"n,m\n3,4\n"))
    put(bucket, "empty", "")
    keys = [f"s3://data/{key}" for key in ("p", "f", "empty", "z")]
    assert weir("open", *keys, "to", "csv").stdout == "n,m\n1,\n2,\n3,4\n"


@pytest.mark.parametrize("key", ["a b", "k=v", "a+b", "é/日本", "100%41", "a&b<c>#d", "[1]", "q?x"])
def test_any_key_is_signed_rightly(weir, bucket, key):
    path = f"s3://data/in/{key}/x.csv"
    weir("open", "s3://data/a.csv", "save", path)
    assert files_of(bucket / "in") == {f"{key}/x.csv": b"n\n1\n"}
    for spelled in (path, "s3://data/in", f"s3://data/in/{key}"):
        done = weir("open", spelled, "--source", "from", "select", "n,from")
        assert done.stdout == f"n\tfrom\n1\t{path}\n"


@pytest.mark.parametrize(
    "pattern", ["t", "t/", "t/*", "t/*.csv", "t/k=?/*.csv", "t/k=[12]", "t/*/", "t*/k=1*/*"]
)
def test_globs_and_folders_mean_what_they_do_on_a_disk(weir, bucket, pattern):
    keys = "k=1/a.csv k=1/sub/b.csv k=1.csv k=10/a.csv k=2/a.csv k=2/.a.crc k=2/_tmp/c.csv z.csv"
    for n, key in enumerate(keys.split()):
        put(bucket, f"t/{key}", f"n\n{n}\n")
    put(bucket, "t2/k=1/a.csv", "n\n99\n")
    local = weir("open", pattern, cwd=bucket).stdout
    assert weir("open", f"s3://data/{pattern}").stdout == local
    assert len(local.splitlines()) > 2


def test_a_key_that_looks_like_a_glob_means_only_itself(weir, bucket):
    put(bucket, "[a].csv", "n\n2\n")
    assert weir("open", "s3://data/[a].csv").stdout == "n\n2\n"


def test_objects_that_mark_folders_are_no_files(weir, relay):
    sizes = {"t/": 0, "t/a.csv": 4, "t/sub/": 0, "t/sub_$folder$": 0}
    entry = "<Contents><Key>{}</Key><Size>{}</Size></Contents>"
    listing = "".join(entry.format(*pair) for pair in sizes.items())

    def serve(request, _):
        if "list-type" in request.target:
            return Answer(200, f"<ListBucketResult>{listing}</ListBucketResult>".encode())
        return Answer(416) if request.target == "/data/t" else Answer(200, b"n\n1\n")

    relay.fault = serve
    for path in ("t", "t/", "t/*"):
        assert "more" not in weir(".explain", f"s3://data/{path}").stdout
        assert weir("open", f"s3://data/{path}").stdout == "n\n1\n"


def test_a_preview_sends_nothing_until_it_is_allowed(bucket, relay, terminal):
    put(bucket, "a.csv", "n\nfetched\n")
    assert terminal.environment["AWS_ENDPOINT_URL"].endswith(f":{relay.server_port}")
    terminal.start()
    terminal.type("open s3://data/a.csv | take 1")
    terminal.wait_for("Ctrl-O")
    assert not relay.requests
    terminal.press("C-o")
    terminal.wait_for("fetched")


def test_an_address_is_a_stage_and_a_row(weir, bucket):
    assert weir("s3://data/a.csv", "+[is3://data/*.csv", "<]").stdout == "n\n1\nn\n1\n"


def test_a_bare_address_is_opened_for_a_verb(weir, bucket):
    put(bucket, "t/b.csv", "n,m\n1,2\n")
    assert weir("s3://data/a.csv", "join", "n", "s3://data/t").stdout == "n\tm\n1\t2\n"
    assert weir("s3://data/t/", "select", "m").stdout == "m\n2\n"
    assert weir("n2", "join", "A", "s3://data/a.csv").stdout == "1\n"


def test_a_listing_has_many_pages_and_a_small_object_is_fetched_once(weir, bucket, relay):
    for n in range(1010):
        put(bucket, f"many/{n // 32:02}/{n:04}.csv", f"n\n{n}\n")
    assert weir("open", "s3://data/many/").stdout.split() == ["n", *map(str, range(1010))]
    assert sum("list-type" in request.target for request in relay.requests) == 2
    assert len(relay.requests) == 1012
    assert len({request.port for request in relay.requests}) < 100


def test_a_folder_that_a_filter_rules_out_is_not_fetched(weir, bucket, relay):
    for year in (2023, 2024):
        put(bucket, f"t/year={year}/x.csv", f"n\n{year}\n")
    assert weir("-c", "open s3://data/t/ | where year == 2024").stdout == "n\tyear\n2024\t2024\n"
    assert not any("2023" in request.target for request in relay.requests)


def test_large_text_comes_once_in_ranges_and_its_start_alone(weir, bucket, relay, large):
    shutil.copy(large, bucket)
    assert weir("open", "s3://data/large.txt").stdout == large.read_text()
    assert relay.sent == large.stat().st_size
    assert 5 < len(relay.requests) < 15
    relay.requests.clear()
    assert weir("--threads", 1, "s3://data/large.txt", "r2").stdout == "1\n2\n"
    assert relay.sent < 4 * MB


@pytest.mark.parametrize("key", ["large.txt", "parts"])
def test_ranges_of_text_are_fetched_side_by_side(weir, bucket, relay, large, key):
    shutil.copy(large, bucket)
    lines = large.read_bytes().splitlines(keepends=True)
    for n in range(6):
        put(bucket, f"parts/{n}.gz", gzip.compress(b"".join(lines[n::6]), 1))
    met, alone = threading.Event(), threading.Lock()

    def hold(_, forward):
        """Until two have met, each request is held for a while. They may come in any order."""
        if alone.acquire(blocking=False):
            met.wait(1)
            alone.release()
        else:
            met.set()
        return forward()

    relay.fault = hold
    assert total(weir, f"s3://data/{key}").stdout == LARGE_SUM
    assert met.is_set()


def column_bytes(path, names, groups=(0, 1)):
    metadata = pq.read_metadata(path)
    chunks = (metadata.row_group(g).column(c) for g in groups for c in range(metadata.num_columns))
    return sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema in names)


@pytest.mark.parametrize("threads", [1, 4])
def test_parquet_fetches_only_the_columns_and_groups_that_it_needs(
    weir, bucket, relay, wide, threads
):
    shutil.copy(wide, bucket)
    for spell, needed in (
        ("reduce sum(c3), sum(c11)", column_bytes(wide, ["c3", "c11"])),
        ("where id >= 400000 | reduce sum(c7)", column_bytes(wide, ["id", "c7"], [1])),
        ("count", 0),
    ):
        relay.requests.clear()
        done = weir("--threads", threads, "-c", f"open s3://data/wide.parquet | {spell}")
        assert done.stdout == weir("-c", f"open {wide} | {spell}").stdout
        assert relay.sent < needed + 300_000
        assert len(relay.requests) <= 12


def test_a_row_group_larger_than_the_cache_is_not_fetched_over_and_over(weir, own_store, use):
    server = own_store("--etag-hash", "")  # which would hash the file for each request
    rows, bits = 600_000, random.Random(1)
    noise = [pa.py_buffer(bits.randbytes(8 * rows)) for _ in range(10)]
    columns = [pa.Array.from_buffers(pa.int64(), rows, [None, one]) for one in noise]
    path = server.root / "data/big.parquet"
    pq.write_table(pa.table(columns, names=list("abcdefghij")), path, use_dictionary=False)
    spell = "| reduce each(*, max(it))"
    with relaying(server.port) as relay:
        use(relay.server_port)
        done = weir("--memory", "64M", "--threads", 2, "-c", f"open s3://data/big.parquet {spell}")
        assert done.stdout == weir("-c", f"open {path} {spell}").stdout
        assert relay.sent < 5 * path.stat().st_size
        relay.requests.clear()
        weir("open", "s3://data/big.parquet", "take", 3)
        assert relay.sent < path.stat().st_size / 3


def test_parquet_at_a_url_is_read_in_ranges_if_the_server_has_them(weir, own_store, wide):
    server = own_store(public=True)
    shutil.copy(wide, server.root / "data")
    right = weir("-c", f"open {wide} | reduce sum(c3)").stdout
    with relaying(server.port) as relay:
        spell = f"open http://127.0.0.1:{relay.server_port}/data/wide.parquet | reduce sum(c3)"
        assert weir("-c", spell).stdout == right
        assert relay.sent < column_bytes(wide, ["c3"]) + 300_000
        relay.fault = lambda *_: Answer(200, wide.read_bytes())
        assert weir("-c", spell).stdout == right


def test_large_text_at_a_url_turns_to_ranges(weir, own_store, large):
    server = own_store(public=True)
    shutil.copy(large, server.root / "data")
    with relaying(server.port) as relay:
        url = f"http://127.0.0.1:{relay.server_port}/data/large.txt"
        assert weir(url).stdout == large.read_text()
        assert sum(map(is_later_range, relay.requests)) > 3
        assert not any("Authorization" in request.headers for request in relay.requests)


def test_a_store_that_ignores_ranges_gives_the_same_rows(weir, relay, large):
    content = large.read_bytes()
    relay.fault = lambda *_: Answer(200, content)
    assert weir("s3://data/large.txt", text=False).stdout == content


def test_a_name_is_a_snapshot_and_holds_no_key(weir, bucket, tmp_path):
    pq.write_table(pa.table({"n": [1]}), bucket / "a.parquet")
    for name in ("csv", "parquet"):
        weir("-c", f"from_{name} = open s3://data/a.{name}")
    assert weir(".streams").stdout.count("snapshot") == 2
    put(bucket, "a.csv", "n\n2\n")
    assert weir("from_csv").stdout == "n\n1\n"
    weir("-c", ".refresh from_csv")
    assert weir("from_csv").stdout == "n\n2\n"
    stored = b"".join(files_of(tmp_path).values())
    assert b"s3://data/a.csv" in stored
    assert KEY_ID.encode() not in stored
    assert SECRET.encode() not in stored


# Keys


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("s3://data/none.csv", "cannot read s3://data/none.csv: there is no such key"),
        ("s3://nowhere/a.csv", "there is no such bucket"),
        ("s3://nowhere/", "there is no such bucket"),
        ("s3://data/*.tsv", "no key matches s3://data/*.tsv"),
        ("s3://data/none/", "there are no files to read in"),
        ("s3://me:hunter2@data/a.csv", "**@data/a.csv does not start with the name of"),
    ],
)
def test_an_error_names_its_cause(bucket, path, said):
    done = subprocess.run(["weir", "open", path], capture_output=True, text=True, check=False)
    assert done.returncode in (1, 2)
    assert said in done.stderr


def test_a_wrong_key_is_denied_and_never_shown(weir, relay, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "the key's secret is wrong" in weir("open", "s3://data/a.csv", status=1).stderr
    relay.fault = lambda *_: refusal(403, "AccessDenied")
    said = weir("n1", "save", "s3://data/b.csv", status=1).stderr
    assert "cannot write s3://data/b.csv: access is denied" in said
    assert KEY_ID not in said


def test_with_no_key_requests_are_anonymous(weir, relay, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "has no id" in weir("open", "s3://data/a.csv", status=1).stderr
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    relay.fault = lambda *_: refusal(403, "AccessDenied")
    assert "no key was found" in weir("open", "s3://data/a.csv", status=1).stderr
    relay.fault = lambda *_: Answer(200, b"n\n1\n")
    assert weir("open", "s3://data/a.csv").stdout == "n\n1\n"
    assert not any("Authorization" in request.headers for request in relay.requests)


def test_a_profile_gives_keys_token_and_region(weir, relay, tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    credentials = (
        "[default]\naws_access_key_id=other\naws_secret_access_key=other\n\n[work]\r\n"
        f"# aws_access_key_id = old\r\naws_access_key_id = {KEY_ID}\r\n"
        f"aws_secret_access_key = {SECRET}\r\naws_session_token = a/token+=\r\n"
    )
    put(tmp_path, ".aws/credentials", credentials)
    put(tmp_path, ".aws/config", "[profile work]\ns3 =\n  region = no\nregion = eu-north-1\n")
    assert "access is denied" in weir("open", "s3://data/a.csv", status=1).stderr
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert weir("open", "s3://data/a.csv").stdout == "n\n1\n"
    headers = relay.requests[-1].headers
    assert headers["x-amz-security-token"] == "a/token+="
    assert "/eu-north-1/s3/" in headers["Authorization"]
    assert "x-amz-content-sha256;x-amz-date;x-amz-security-token" in headers["Authorization"]
    monkeypatch.setenv("AWS_PROFILE", "play")
    assert "no AWS profile play" in weir("open", "s3://data/a.csv", status=1).stderr


def test_a_bucket_is_followed_to_its_region_but_not_to_another_host(weir, store, relay):
    moved = refusal(301, "PermanentRedirect", x_amz_bucket_region="eu-west-2")
    relay.fault = lambda request, forward: (
        forward() if "/eu-west-2/" in request.headers["Authorization"] else moved
    )
    assert weir("open", "s3://data/*.csv").stdout == "n\n1\n"
    assert len(relay.requests) == 3
    relay.fault = lambda *_: moved
    assert "is in the region eu-west-2" in weir("open", "s3://data/a.csv", status=1).stderr
    with relaying(store.port) as other:
        there = f"http://127.0.0.1:{other.server_port}/data/a.csv"
        relay.fault = lambda *_: Answer(307, headers={"Location": there})
        assert "answered 307" in weir("open", "s3://data/a.csv", status=1).stderr
        assert not other.requests


def test_https_needs_a_certificate_that_is_trusted(weir, own_store, use, tmp_path, monkeypatch):
    certificate, key = make_certificate(tmp_path)
    use(own_store("--cert", str(certificate), "--key", str(key)).port, "https")
    assert "certificate" in weir("open", "s3://data/a.csv", status=1).stderr
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
    weir(f"n{LARGE_ROWS}", "save", "s3://data/large.txt")
    assert total(weir, "s3://data/large.txt").stdout == LARGE_SUM


# Faults


def test_passing_faults_are_retried_and_a_broken_range_is_resumed(weir, bucket, relay, large):
    turns = collections.defaultdict(itertools.count)

    def flaky(request, forward):
        """Each transfer has its own faults, so that none meets too many by chance."""
        end = request.headers.get("Range", "").partition("-")[2]
        turn = next(turns[request.method, request.target, end])
        if turn == 0:
            return refusal(503 if request.method == "GET" else 429, "SlowDown")
        answer = forward()
        answer.cut = len(answer.body) // 2 if turn == 1 and end else None
        return answer

    relay.fault = flaky
    weir(large, "save", "s3://data/large.txt")
    assert (bucket / "large.txt").read_bytes() == large.read_bytes()
    assert weir("open", "s3://data/l*").stdout == large.read_text()


def test_retries_and_silence_have_limits(weir, relay, monkeypatch):
    monkeypatch.setenv("WEIR_HTTP_RETRIES", "2")
    relay.fault = lambda *_: refusal(500, "InternalError")
    assert "answered 500 InternalError" in weir("open", "s3://data/a.csv", status=1).stderr
    assert len(relay.requests) == 3
    monkeypatch.setenv("WEIR_HTTP_TIMEOUT", "1")
    relay.fault = lambda *_: relay.closing.wait()
    assert "silent for 1 s" in weir("open", "s3://data/a.csv", status=1).stderr


def test_a_listing_that_is_not_whole_is_an_error(weir, relay):
    page = b"<ListBucketResult><Contents><Key>a.csv</Key><Size>4</Size></Contents>"
    for body in (page, page + b"<IsTruncated>true</IsTruncated></ListBucketResult>", b"<html/>"):
        relay.fault = lambda *_, body=body: Answer(200, body)
        assert "s3://data/" in weir("open", "s3://data/", status=1).stderr


def test_an_object_that_changes_in_mid_read_is_an_error(weir, bucket, relay, large):
    shutil.copy(large, bucket)
    put(bucket, "next", large.read_bytes().replace(b"1", b"2"))

    def replace(request, forward):
        if is_later_range(request):
            with suppress(FileNotFoundError):
                (bucket / "next").replace(bucket / "large.txt")
        return forward()

    relay.fault = replace
    done = total(weir, "s3://data/large.txt", status=1)
    assert not done.stdout
    assert "s3://data/large.txt changed while it was read" in done.stderr


@pytest.mark.parametrize("name", ["large.txt", "wide.parquet"])
def test_a_server_killed_in_mid_read_gives_no_answer(
    weir, own_store, use, large, wide, name, monkeypatch
):
    monkeypatch.setenv("WEIR_HTTP_RETRIES", "1")
    server = own_store()
    shutil.copy(large if name == large.name else wide, server.root / "data")
    with relaying(server.port) as relay:
        use(relay.server_port)

        def kill(_, forward):
            if len(relay.requests) > 2:
                server.kill()
            return forward()

        relay.fault = kill
        done = total(weir, "open", f"s3://data/{name}", status=1)
    assert not done.stdout
    assert f"cannot read s3://data/{name}: the transfer broke off" in done.stderr


def start_endless_save(path):
    """Give a process that has taken more than two parts of an upload, and waits for more."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(["weir", "save", path], text=True, **pipes)
    process.stdin.write("1234567\n" * (5 * MB // 2))
    process.stdin.flush()
    return process


def test_a_server_killed_in_mid_write_keeps_the_old_object(own_store, monkeypatch):
    monkeypatch.setenv("WEIR_HTTP_RETRIES", "1")
    server = own_store()
    put(server.root, "data/old.txt", "old\n")
    process = start_endless_save("s3://data/old.txt")
    server.kill()
    out, said = process.communicate(timeout=60)
    assert (process.returncode, out) == (1, "")
    assert "cannot write s3://data/old.txt" in said
    assert (server.root / "data/old.txt").read_text() == "old\n"


def test_ctrl_c_aborts_an_upload(bucket, relay):
    relay.fault = lambda request, forward: (
        relay.closing.wait() if request.method == "PUT" else forward()
    )
    before = files_of(bucket)
    with start_endless_save("s3://data/new.txt") as process:
        wait_until(lambda: len(relay.requests) == 3)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) in (130, -signal.SIGINT)
    assert [request.method for request in relay.requests] == ["POST", "PUT", "PUT", "DELETE"]
    assert files_of(bucket) == before


@pytest.mark.parametrize("fault", ["silence", "pause"])
def test_ctrl_c_ends_a_wait(relay, fault):
    pause = refusal(429, "SlowDown", Retry_After="59")
    relay.fault = lambda *_: pause if fault == "pause" else relay.closing.wait()
    with subprocess.Popen(["weir", "open", "s3://data/a.csv"]) as process:
        wait_until(lambda: relay.requests)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) in (130, -signal.SIGINT)
    assert len(relay.requests) == 1


def test_a_spell_that_fails_aborts_its_upload(weir, bucket, relay):
    before = files_of(bucket)
    weir(f"n{LARGE_ROWS}", "+[e[false]]", ">s3://data/a.csv", status=1)
    assert relay.requests[-1].method == "DELETE"
    assert files_of(bucket) == before


def test_an_error_after_the_status_200_fails_a_save(weir, relay):
    relay.fault = lambda request, forward: (
        refusal(200, "InternalError")
        if request.method == "POST" and "uploadId" in request.target
        else forward()
    )
    done = weir(f"n{LARGE_ROWS}", "save", "s3://data/large.txt", status=1)
    assert "InternalError" in done.stderr
    assert relay.requests[-1].method == "DELETE"


def test_an_empty_result_is_saved_and_no_writer_makes_a_local_folder(weir, bucket):
    weir("n1", "r0", ">s3://data/none.txt")
    assert (bucket / "none.txt").read_bytes() == b""
    weir("i[s3://data/x.txt", "1]", "W>")
    assert (bucket / "x.txt").read_text() == "1\n"
    assert "only save, " in weir("n1", ":s3://data/kept.txt", status=1).stderr
    assert not list(Path().iterdir())


# Partitions

BY_KEY = "s3://data/t/k={k}/x.parquet"


def save_keys(weir, keys, *options, **named):
    rows = ",".join(f'{{"k":"{key}","n":{n}}}' for n, key in enumerate(keys))
    return weir("rows", f"[{rows}]", "save", BY_KEY, *options, **named)


def test_a_partitioned_save_is_read_back_and_minds_stale_files(weir, bucket):
    assert save_keys(weir, ["a", "b c"]).stdout.count("s3://data/t/k=") == 2
    assert weir("open", "s3://data/t", "to", "csv").stdout == "n,k\n0,a\n1,b c\n"
    assert "k=a/x.parquet would be left" in save_keys(weir, ["b c"], status=1).stderr
    save_keys(weir, ["b c"], "--stale", "remove")
    assert weir("open", "s3://data/t", "to", "csv").stdout == "n,k\n0,b c\n"


def test_a_partitioned_save_that_fails_changes_no_file(weir, bucket, relay):
    save_keys(weir, "ab")
    before = files_of(bucket)
    relay.requests.clear()
    relay.fault = lambda request, forward: (
        refusal(403, "AccessDenied")
        if request.method == "PUT" and "k%3Dc" in request.target
        else forward()
    )
    assert "k=c/x.parquet: access is denied" in save_keys(weir, "bac", status=1).stderr
    assert files_of(bucket) == before
    assert sum(request.method == "DELETE" for request in relay.requests) == 3


def test_a_save_replaces_no_object_that_a_glob_matches(weir, bucket):
    done = weir("open", "s3://data/*.csv", "save", "s3://data/a.csv", status=1)
    assert "among the files of s3://data/*.csv" in done.stderr
    weir("-c", "open s3://data/a.csv | set n = n + 1 | save s3://data/a.csv")
    assert (bucket / "a.csv").read_text() == "n\n2\n"


def test_a_workbook_of_several_sheets_is_not_replaced(weir, bucket):
    made = openpyxl.Workbook()
    made.create_sheet("Second")
    made.save(bucket / "two.xlsx")
    for name in ["two", "{k}"]:
        done = weir("rows", '{"k":"two"}', "save", f"s3://data/{name}.xlsx", status=1)
        assert "several sheets" in done.stderr
    for _ in range(2):
        weir("n1", "save", "s3://data/one.xlsx")


def test_workbooks_and_archives_are_read_from_a_bucket(weir, bucket):
    weir("open", "s3://data/a.csv", "save", "s3://data/a.xlsx")
    for name in ["a.zip", "a.tgz", "a.tar.gz"]:
        subprocess.run(["bsdtar", "-caf", name, "a.csv", "a.xlsx"], cwd=bucket, check=True)
    assert weir("open", "s3://data/a.xlsx").stdout == "n\n1\n"
    assert weir("open", "s3://data/*z*").stdout == "n\n" + "1\n" * 6
