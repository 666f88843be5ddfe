"""open reads an archive as a folder. ni's addresses list each entry once, by its exact name."""

import io
import shutil
import struct
import subprocess
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest

NAMES = [
    "-v",
    "a b",
    "st*r",
    "star",
    "^star$",
    "x[1]",
    "co:lon",
    "@list",
    "é",
    "$(touch ran)",
    "'\"",
]
ESCAPED = ["back\\tslash", "two\nlines", "tab\tlist"]


def tar(path, names, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name in names:
            entry, text = tarfile.TarInfo(name), f"{name!r}\n".encode()
            if name.endswith("/"):
                entry.type = tarfile.DIRTYPE
            else:
                entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))


def seven_zip(path, names):
    tar("plain", names)
    command = ["env", "LC_ALL=C.UTF-8", "bsdtar", "--format=7zip", "-cf", f"./{path}", "@plain"]
    subprocess.run(command, check=True)


def zip_(path, names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, "" if name.endswith("/") else f"{name!r}\n")


def ar(path, names):
    for name in names:
        Path(name).write_text(f"{name!r}\n")
    subprocess.run(["ar", "rc", f"./{path}", *(f"./{name}" for name in names)], check=True)


def rar(path, names):
    """No free program writes RAR, so these are the blocks of version 4, with stored data."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    data = b"Rar!\x1a\x07\0" + block(0x73, 0, bytes(6))
    for name in names:
        text, spelled = f"{name!r}\n".encode(), name.encode()
        fields = (len(text), len(text), 3, zlib.crc32(text), 0, 20, 0x30, len(spelled), 0o100644)
        data += block(0x74, 0x8000, struct.pack("<IIBIIBBHI", *fields) + spelled) + text
    Path(path).write_bytes(data + block(0x7B, 0x4000, b""))


KINDS = [
    ("tar", tar, [*NAMES, *ESCAPED, "d/", "d/in", "twice", "twice"]),
    ("tar", lambda path, names: tar(path, names, "w:gz"), NAMES),
    ("7z", seven_zip, [*NAMES, *ESCAPED, "d/", "d/in"]),
    ("zip", zip_, [*NAMES, "back\\tslash", "d/", "d/in"]),
    ("ar", ar, NAMES),
    ("rar", rar, [*NAMES, "two\nlines"]),
]


@pytest.mark.parametrize(("scheme", "make", "names"), KINDS)
def test_each_entry_is_read_once_by_its_exact_name(weir, monkeypatch, scheme, make, names):
    make("-host:a", names)
    Path("list").write_text("star\n")
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PATH", str(Path(shutil.which("weir")).parent))
    assert f"{scheme}entry://-host:a:é\n" in weir(f"{scheme}://-host:a").stdout
    wanted = [repr(name) for name in names if not name.endswith("/")]
    assert weir(f"{scheme}://-host:a", "<").stdout.splitlines() == wanted
    assert not Path("ran").exists()


@pytest.mark.parametrize(("scheme", "make", "names"), KINDS)
def test_a_missing_entry_and_a_damaged_archive_fail(weir, scheme, make, names):
    make("a", names)
    assert "nope" in weir(f"{scheme}entry://a:nope", status=1).stderr
    Path("bad").write_text("not an archive\n" * 100)
    assert "is not an archive" in weir(f"{scheme}://bad", status=1).stderr


def test_a_name_with_a_tab_never_leads_to_another_file(weir):
    ar("a", ["one", "one\tprivate"])
    Path("private").write_text("private\n")
    assert weir("ar://a", "<").stdout == "'one'\n'one\\tprivate'\n"


def test_an_entry_with_a_password_fails(weir):
    Path("one").write_text("1\n")
    subprocess.run(["zip", "-q", "-P", "secret", "a.zip", "one"], check=True)
    assert not weir("zip://a.zip", "<", status=1).stdout


@pytest.mark.parametrize(
    ("scheme", "command", "links"),
    [
        ("tar", "tar -cf a.tar", ["hard", "soft"]),
        ("zip", "zip -qy a.zip", ["soft"]),
        ("7z", "bsdtar --format=7zip -cf a.7z", ["soft"]),
    ],
)
def test_a_link_gives_what_it_leads_to(weir, scheme, command, links):
    Path("log").write_text("one\n")
    Path("hollow").touch()
    Path("hard").hardlink_to("log")
    Path("soft").symlink_to("log")
    subprocess.run([*command.split(), "log", "hollow", "hard", "soft"], check=True)
    address = f"{scheme}entry://a.{scheme}:"
    assert weir(address + "log", address + "hollow", address + "log").stdout == "one\none\n"
    for link in links:
        assert weir(address + link).stdout == "one\n"
    assert weir("open", f"a.{scheme}").stdout == "one\n" * 3


def shell(command):
    subprocess.run(command, shell=True, check=True)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("a.zip", "zip -qry a.zip data __MACOSX"),
        ("a.tar", "tar -cf a.tar ./data"),
        ("a.tgz", "tar -czf a.tgz data"),
        ("a.tar.zst", "tar -c data | zstd -q > a.tar.zst"),
        ("a.7z", "bsdtar --format=7zip -cf a.7z data"),
        ("download", "tar -czf download data"),
        ("download", "zip -qry - data > download"),
    ],
)
def test_an_archive_reads_as_its_folder_does(weir, name, command):
    Path("a.csv").write_text("n,city\n1,Oslo\n2,Lima\n")
    for path in ["y=2/b.parquet", "y=1/é.csv.gz", "y=1/c.xlsx", "y=1-.tsv", "y=3/d.arrow"]:
        weir("open", "a.csv", "save", f"data/{path}")
    Path("data/y=1/sum.csv").write_text("city,n\nPune,4\nKyiv,5\nTotal,9\n")
    Path("data/y=3/link.csv").symlink_to("../y=1/sum.csv")
    shell(
        "mkdir __MACOSX; echo junk | tee __MACOSX/a.csv data/.DS_Store data/._a.csv data/_SUCCESS"
    )
    shell(command)
    wanted = weir("open", "data", "--source", "file").stdout
    assert len(wanted.splitlines()) == 15
    assert weir("open", name, "--source", "file").stdout == wanted.replace("data/", f"{name}/data/")


def test_a_path_chooses_files_in_an_archive(weir):
    shell("echo Read me. > README; printf 'a,b\\n1,2\\n' | tee a.csv b.csv; zip -qm in.zip a.csv")
    shell("zip -qm a.zip README b.csv in.zip")
    assert "'a.zip/*.csv'" in weir("open", "a.zip", status=1).stderr
    for path in ["a.zip/*.csv", "a.zip/b.csv", "a.zip/in.zip", "a*.zip/b.csv"]:
        assert weir("open", path).stdout == "a\tb\n1\t2\n"
    assert "no file in a.zip" in weir("open", "a.zip/c.csv", status=2).stderr


def test_no_entry_reaches_the_disk(weir):
    Path("private").write_text("private\n")
    tar("up.tar", ["../../up", "/root"])
    assert weir("open", "up.tar").stdout == "'/root'\n'../../up'\n"
    for target in [Path("private").resolve(), "../private", "link"]:
        shell(f"ln -sfT {target} link; tar -cf a.tar link")
        assert "not a file of the archive" in weir("open", "a.tar", status=1).stderr


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
def test_an_archive_that_is_cut_off_anywhere_is_an_error(weir, name):
    shell(f"seq 100 > a; seq 200 > b; bsdtar -caf {name} a b")
    whole = Path(name).read_bytes().rstrip(b"\0")
    for size in {0, 10, 512, 1024, 1536, len(whole) // 2, len(whole) - 1}:
        Path(name).write_bytes(whole[: min(size, len(whole) - 1)])
        assert not weir("open", name, status=1).stdout


def test_large_entries_and_many_small_ones_are_all_read(weir):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for n in reversed(range(3000)):
            archive.writestr(f"{n:04}.csv", f"k,n\nx,{n}\n")
        archive.writestr("large.csv", "k,n\n" + f"{'x' * 97},1\n" * 100_000 + "Total,100000\n")
    assert weir("open", "a.zip", "select", "n").stdout.split()[1:] == [
        *map(str, range(3000)),
        *"1" * 100_000,
    ]
    assert weir("zip://a.zip", "<", "count").stdout == "106002\n"


def test_a_name_follows_its_archive(weir):
    shell("printf 'n\\n1\\n' > a.csv; tar -czf a.tgz a.csv")
    weir("-c", "my_rows = open a.tgz")
    shell("echo 2 >> a.csv; tar -czf a.tgz a.csv")
    assert weir("-c", "my_rows").stdout == "n\n1\n2\n"


def test_typed_files_in_an_archive_take_no_descriptor_each(weir):
    for extension in ["parquet", "xlsx"]:
        weir("n1", "select", "n = $1", "save", f"one.{extension}")
    with zipfile.ZipFile("a.zip", "w") as archive:
        for n in range(100):
            archive.write("one.parquet", f"{n}.parquet")
            archive.write("one.xlsx", f"x/{n}.xlsx")
    command = "ulimit -n 64; weir --threads 2 a.zip count"
    assert subprocess.check_output(command, shell=True) == b"200\n"


def test_an_empty_zip_has_no_entries(weir):
    zip_("a.zip", [])
    assert not weir("zip://a.zip").stdout
    assert "no files to read" in weir("open", "a.zip", status=2).stderr


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_previews_and_completion_know_the_columns(prompt, name):
    shell(f"printf 'harbour,tonnes\\nBergen,7\\n' > a.csv; bsdtar -caf {name} a.csv")
    prompt.type(f"open {name} | select harb\t")
    prompt.wait_for("select harbour")
    prompt.wait_for("Bergen")


def test_only_an_entry_of_the_same_name_replaces_another(weir):
    shell(
        "mkdir in; echo 1 >a; cd in; echo 2 >a; ln a b; tar -Pcf ../a.tar ../a a b;"
        "rm a; echo 3 >a; tar -rf ../a.tar ./a; tar -cf ../twice.tar b b"
    )
    done = weir("open", "a.tar")
    assert done.stdout == "1\n3\n2\n"
    assert "more than once" in done.stderr
    assert weir("open", "twice.tar").stdout == "2\n"


def test_names_need_not_be_utf_8(weir):
    zipped = Path("a.zip")
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("X.csv", "n\n1\n")
        archive.writestr("Y.csv", "n\n2\n")
    content = zipped.read_bytes()
    zipped.write_bytes(content.replace(b"X.csv", b"\xe8.csv").replace(b"Y.csv", b"\xe9.csv"))
    assert weir("open", zipped).stdout == "n\n1\n2\n"
