"""Stored names lose nothing, and never answer with other rows than their sources give."""

import json
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from notebooks import install_kernel, started_kernel


def listed(weir, *options, **more):
    lines = weir(*options, "-c", ".streams", **more).stdout.splitlines()[1:]
    return {row[0]: row[4] for row in (line.split("\t") for line in lines)}


def start(cell, **options):
    return subprocess.Popen(
        ["weir", "-c", cell], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def test_a_definition_that_builds_on_a_replaced_one_is_refused(weir):
    weir("-c", "my_log = i0")
    inner = 'weir -c "my_log = my_log | union [ i1 ]" </dev/null; cat'
    done = weir("-c", f"my_log = my_log e'{inner}'", status=1)
    assert "another process has redefined my_log" in done.stderr
    assert weir("my_log").stdout == "0\n1\n"


def test_concurrent_redefinitions_all_count_or_fail(weir):
    weir("-c", "my_log = i0")
    counted = ["0"]
    for batch in range(4):
        ids = [f"{batch + 1}{n}" for n in range(4)]
        running = {id: start(f"my_log = my_log | union [ i{id} ]") for id in ids}
        for id, process in running.items():
            said = process.communicate()[1]
            assert process.returncode == 0 or "redefined" in said
            counted += [id] * (process.returncode == 0)
    assert len(counted) > 4
    assert sorted(weir("my_log").stdout.split()) == sorted(counted)


def test_a_name_that_another_kernel_has_redefined_is_noted_and_listed(folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    with started_kernel() as first, started_kernel() as second:
        first.run("ids = n2")
        second.run("ids = n7")
        said = first.run("ids | count")[1]
        assert "another process has redefined ids" in str(said)
        assert said["execute_result"][-1]["data"]["text/plain"].split()[0] == "2"
        assert "redefined" in first.data(".streams")["text/plain"]
        assert "redefined" not in second.data(".streams")["text/plain"]
        assert first.run("ids = ids | take 1")[0]["status"] == "error"
        first.run(".drop ids")
        assert first.data("ids | count")["text/plain"].split()[0] == "7"
        assert "redefined" not in first.data(".streams")["text/plain"]


@pytest.mark.parametrize(
    ("change", "last"),
    [
        ("e'echo 5 > a.txt'", "5"),
        ("base = i5", "5"),
        ("def step = i5", "5"),
        ("base = i5\nthird\n.undo base", "1"),
        (".pin second\ne'echo 5 > a.txt'\nthird\n.unpin second", "5"),
        ("e'weir .pin base </dev/null; echo 5 > a.txt'", "1"),
    ],
)
def test_a_name_that_a_script_has_found_fresh_still_follows_its_ancestors(weir, change, last):
    Path("a.txt").write_text("1\n")
    chain = "def step = r1\nbase = a.txt\nsecond = base step\nthird = second\nthird\nthird"
    assert weir("-c", f"{chain}\n{change}\nthird").stdout.split()[-1] == last
    assert "a cycle" in weir("-c", f"{chain}\nbase = third", status=2).stderr


def test_undo_brings_back_what_another_process_had_stored(weir):
    other = 'echo precious | weir -c "kept = g"'
    weir("-c", f"kept = n1\ne'{other}'\nkept = n2")
    assert weir("-c", ".undo kept\nkept").stdout == "precious\n"


@pytest.mark.parametrize("source", ["a.csv", "a*.csv", "../data/a.csv"])
@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_session_that_goes_with_its_project_reads_that(weir, carry, source):
    for part in ("code", "data"):
        Path("p[1]", part).mkdir(parents=True)
        Path("p[1]", part, "a.csv").write_text("v\n1\n")
    ask = ("--session", "../.weir", "-c")
    weir(*ask, f"sales = open {source}\ntotal = sales | select v", cwd="p[1]/code")
    carry("p[1]", "q")
    for part in ("code", "data"):
        Path("q", part, "a.csv").write_text("v\n222\n")
    assert weir(*ask, "total", cwd="q/code").stdout == "v\n222\n"
    assert set(listed(weir, *ask[:2], cwd="q/code").values()) == {"fresh"}
    if carry is shutil.copytree:
        assert weir(*ask, "total", cwd="p[1]/code").stdout == "v\n1\n"


def test_a_copied_session_of_version_2_reads_its_own_folder(weir):
    Path("p").mkdir()
    Path("p/a.txt").write_text("1\n")
    weir("--session", ".weir", "-c", "ids = a.txt", cwd="p")
    path = Path("p/.weir/store/catalog.json")
    old = {key: json.loads(path.read_text())[key] for key in ("folder", "names", "files")}
    path.write_text(json.dumps(old | {"weir-store": 2}))
    shutil.copytree("p", "q")
    Path("q/a.txt").write_text("2\n")
    assert [weir("--session", ".weir", "ids", cwd=cwd).stdout for cwd in "pq"] == ["1\n", "2\n"]


def test_a_folder_that_has_moved_is_told_where_its_names_are(weir):
    Path("p").mkdir()
    weir("-c", "totals = n2", cwd="p")
    Path("p").rename("q")
    session = re.search(r"--session (\S+)", weir("-c", "totals | count", cwd="q", status=2).stderr)
    assert weir("--session", session[1], "totals", cwd="q").stdout == "1\n2\n"


def test_a_session_that_moves_alone_still_reads_its_project(weir, tmp_path):
    Path("a.txt").write_text("1\n")
    weir("--session", tmp_path / "first", "-c", "ids = a.txt")
    (tmp_path / "elsewhere").mkdir()
    moved = (tmp_path / "first").rename(tmp_path / "elsewhere" / "first")
    Path("a.txt").write_text("2\n")
    assert weir("--session", moved, "ids").stdout == "2\n"


@pytest.mark.parametrize(
    "cell", ["kept = g", "kept = e'cat old.txt'", "kept = old.txt\n.pin kept", "kept = old.txt"]
)
def test_a_look_at_a_stale_name_spares_rows_that_cannot_be_made_again(weir, cell):
    Path("old.txt").write_text("precious\n")
    weir("-c", cell, input="precious\n" * (cell == "kept = g"))
    Path("old.txt").unlink()
    Path("a.txt").write_text("1\n")
    weir("-c", "kept = a.txt")
    for text in ("2\n", "3\n"):
        Path("a.txt").write_text(text)
        assert weir("kept").stdout == text
    assert weir("-c", ".undo kept\nkept").stdout == "precious\n"


def test_a_name_made_by_code_is_a_snapshot(weir, monkeypatch):
    monkeypatch.setenv("SHOP", "old")
    weir("-c", "shop = n1 p'r $ENV{SHOP}'\nshop = shop | take 5")
    assert listed(weir) == {"shop": "snapshot"}
    monkeypatch.setenv("SHOP", "new")
    assert weir("-c", "shop\n.refresh shop\nshop").stdout == "old\nnew\n"


def test_one_source_changed_and_another_gone_is_an_error(weir):
    for name in ("a.csv", "b.csv"):
        Path(name).write_text("v\n1\n")
    weir("-c", "both = open a.csv | union b.csv")
    Path("a.csv").write_text("v\n2\n")
    Path("b.csv").unlink()
    done = weir("both", status=1)
    assert (done.stdout, ".pin both" in done.stderr) == ("", True)
    assert weir("-c", ".pin both\nboth").stdout == "v\n1\n1\n"


def test_with_that_replaces_nothing_is_refused_before_anything_is_written(weir):
    done = weir("--with", "sale = n9", "-c", "sales = n2\nsales | save out.txt", status=2)
    assert "sale is neither" in done.stderr
    assert not Path("out.txt").exists()
    assert "replaces nothing" in weir("--with", "sale = n9", "-c", "n1 # sale", status=2).stderr


def test_with_may_supply_a_name_or_feed_another_mock(weir):
    assert weir("--with", "raw = n9", "--with", "sales = raw r2", "sales").stdout == "1\n2\n"


@pytest.mark.parametrize("path", ["all.weir", "all.ipynb"])
def test_an_export_replaces_only_one_that_is_unedited(weir, path):
    weir("-c", f"ids = n3\n.export {path}\nids = n4\n.export {path}")
    edited = Path(path).read_text().replace("n4", "n5")
    assert "n5" in edited
    Path(path).write_text(edited)
    assert "edited" in weir(".export", path, status=1).stderr
    assert Path(path).read_text() == edited


def test_the_session_of_a_disk_that_is_not_mounted_is_not_freed(weir, tmp_path):
    """The nearest folder that is left lies on another file system than the one recorded."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        weir("-c", "ids = n2", cwd=disk)
    [path] = tmp_path.glob("data/**/catalog.json")
    catalog = json.loads(path.read_text())
    path.write_text(json.dumps(catalog | {"folder": "/proc/disk/shop"}))
    assert "\toffline\t" in weir(".space").stdout
    weir(".free", "gone")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"folder": disk}))
    weir(".free", "gone")
    assert not path.exists()


def unrelated(count):
    return [f"my_{n} = open a.csv | set v = v + {n}" for n in range(count)]


def chained(count):
    return ["my_0 = open a.csv", *(f"my_{n} = my_{n - 1} | set v = v + 1" for n in range(1, count))]


def braided(count):
    lines = ["my_0 = open a.csv", "my_1 = open a.csv"]
    return lines + [f"my_{n} = my_{n - 1} | union my_{n - 2} | take 1" for n in range(2, count)]


def cpu_time(weir, *words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    weir("--threads", 1, *words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@pytest.mark.parametrize("script", [unrelated, chained, braided])
def test_ten_times_the_names_cost_about_ten_times_as_much(weir, script):
    """A quadratic cost would be a hundred times."""
    costs = []
    for count in (50, 500):
        session = ("--session", f"session{count}")
        Path("a.csv").write_text("v\n1\n")
        Path("s.weir").write_text("\n".join(script(count)))
        defining = cpu_time(weir, *session, "-f", "s.weir")
        Path("a.csv").write_text("v\n2\n")
        listing = cpu_time(weir, *session, ".streams")
        costs.append((defining, listing, cpu_time(weir, *session, f"my_{count - 1}")))
        last = 2 if script is braided else count + 1
        assert weir(*session, f"my_{count - 1}").stdout == f"v\n{last}\n"
    assert all(many < 30 * few for few, many in zip(*costs, strict=True)), costs


def test_recomputing_a_long_chain_heeds_sigterm(weir):
    Path("a.csv").write_text("v\n1\n")
    weir("-c", "\n".join(chained(1000)))
    Path("a.csv").write_text("v\n2\n")
    with start("my_999", stdout=subprocess.PIPE, pipesize=4096) as process:
        assert "recomputing" in process.stderr.readline()
        process.terminate()
        rows, notes = process.communicate()
    assert (process.returncode, rows) == (-signal.SIGTERM, "")
    assert len(re.findall("recomputing", notes)) < 900
    assert weir("my_999").stdout == "v\n1001\n"
