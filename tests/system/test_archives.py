"""Each entry of an archive is listed once, and read by its exact name."""

import io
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
    monkeypatch.setenv("TAR_OPTIONS", "--wildcards --verbose")
    monkeypatch.setenv("UNZIP", "-c")
    assert f"{scheme}entry://-host:a:é\n" in weir(f"{scheme}://-host:a").stdout
    wanted = [repr(name) for name in names if not name.endswith("/")]
    assert weir(f"{scheme}://-host:a", "<").stdout.splitlines() == wanted
    assert not Path("ran").exists()


@pytest.mark.parametrize(("scheme", "make", "names"), KINDS)
def test_a_missing_entry_and_a_damaged_archive_fail(weir, scheme, make, names):
    make("a", names)
    assert "nope" in weir(f"{scheme}entry://a:nope", status=1).stderr
    Path("bad").write_text("not an archive\n" * 100)
    assert " on bad" in weir(f"{scheme}://bad", status=1).stderr


def test_a_name_with_a_tab_never_leads_to_another_file(weir):
    ar("a", ["one", "one\tprivate"])
    Path("private").write_text("private\n")
    assert not weir("ar://a", "<", status=1).stdout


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
def test_a_link_never_passes_for_content(weir, scheme, command, links):
    Path("log").write_text("one\n")
    Path("hollow").touch()
    Path("hard").hardlink_to("log")
    Path("soft").symlink_to("log")
    subprocess.run([*command.split(), "log", "hollow", "hard", "soft"], check=True)
    address = f"{scheme}entry://a.{scheme}:"
    assert weir(address + "log", address + "hollow", address + "log").stdout == "one\none\n"
    for link in links:
        done = weir(address + link, status=1)
        assert "is a link" in done.stderr
        assert not done.stdout
