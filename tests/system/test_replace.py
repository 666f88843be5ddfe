"""What a file keeps when it is saved over, and what is left when the file system is full."""

import os
import subprocess
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def on_small_disk():
    """Run a script in a mount namespace of its own, in a folder that has 1 MB of room."""
    Path("small").mkdir()
    mount = "mount -t tmpfs -o size=1m small small"
    if subprocess.run([*UNSHARE, "sh", "-c", mount], capture_output=True, check=False).returncode:
        pytest.skip("no file system can be mounted here")

    def run(script):
        command = [*UNSHARE, "sh", "-ec", f"{mount}; cd small; {script}"]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(weir):
    Path("a").touch(0o640)
    os.chown("a", 1234, 5678)
    weir("n2", "save", "a")
    info = Path("a").stat()
    assert (info.st_uid, info.st_gid, info.st_mode & 0o777) == (1234, 5678, 0o640)


@pytest.mark.parametrize("count", [0, 2, 100_000])
def test_every_hard_link_gets_the_new_rows(weir, count):
    Path("a").write_text("old rows\n" * 3)
    Path("b").hardlink_to("a")
    weir("n100000", "take", count, "save", "a")
    assert Path("b").read_text() == "".join(f"{n + 1}\n" for n in range(count))
    assert Path("a").samefile("b")
    assert sorted(os.listdir()) == ["a", "b"]


def test_dangling_links_are_followed(weir):
    Path("d").mkdir()
    Path("a").symlink_to("d/b")
    Path("d/b").symlink_to("c")
    weir("n2", "save", "a")
    assert Path("a").is_symlink()
    assert Path("d/c").read_text() == "1\n2\n"


def test_a_loop_of_links_stays(weir):
    Path("a").symlink_to("a")
    assert "symbolic links" in weir("n2", "save", "a", status=1).stderr
    assert Path("a").is_symlink()


def test_a_glob_guards_a_file_under_any_name(weir):
    Path("a.csv").write_text("n\n1\n")
    Path("b.csv").write_text("n\n2\n")
    Path("link").symlink_to("a.csv")
    assert "among the files" in weir("open", "*.csv", "save", "link", status=1).stderr


def test_skip_bad_guards_standard_input(weir):
    Path("a.csv").write_text("n\n1,2\n3\n")
    with Path("a.csv").open() as rows:
        weir("from", "csv", "--skip-bad", "save", "a.csv", stdin=rows, status=1)
    assert Path("a.csv").read_text() == "n\n1,2\n3\n"


@pytest.mark.parametrize("then", ["true", "mount -o remount,bind,ro ."])
def test_a_mount_point_is_written(on_small_disk, then):
    Path("a").write_text("old rows\n")
    done = on_small_disk(f"touch b; mount --bind ../a b; {then}; weir n2 save b; ls -A")
    assert done.stdout == "b\nb\n"
    assert Path("a").read_text() == "1\n2\n"


@pytest.mark.parametrize(
    "spell",
    ["n1e6 save a", "n1e6 z4 \\>a", "n1e6 ,hA | select f = \"a\", A | W\\>", "n1e6 :b"],
)  # fmt: skip
def test_a_full_disk_leaves_the_old_file(on_small_disk, spell):
    done = on_small_disk(f"echo old > a; weir -c '{spell}' || echo $?; cat a; ls -A")
    assert done.stdout == "1\nold\na\n"
    assert "No space left" in done.stderr


def test_a_full_disk_leaves_a_file_that_would_be_copied_into(on_small_disk):
    done = on_small_disk("echo old > a; ln a b; weir n100000 save a || echo $?; cat b; ls -A")
    assert done.stdout == "1\nold\na\nb\n"
    assert "No space left" in done.stderr


def test_a_full_disk_leaves_the_old_definition(on_small_disk):
    done = on_small_disk(
        "export WEIR_SESSION=$PWD/s; weir -c 'my_rows = n2' > /dev/null;"
        "weir -c 'my_rows = n3e5 ,hA' || echo $?; weir my_rows;"
        "cat /dev/zero > filler || weir -c 'my_rows = n3' || echo $?; weir my_rows"
    )
    assert done.stdout == "1\n1\n2\n1\n1\n2\n"
    assert done.stderr.count("No space left") == 3


@pytest.mark.parametrize("stage", ["g", "distinct", "join A [n3e5]"])
def test_a_spill_that_fills_the_disk_names_the_folder(on_small_disk, stage):
    done = on_small_disk(
        f"TMPDIR=$PWD weir --memory 1M -c 'n3e5 ,hA | {stage} | tail 1' || echo $?; ls -A"
    )
    assert done.stdout == "1\n"
    assert "/small: No space left" in done.stderr
