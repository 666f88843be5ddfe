"""Compressed files as the usual programs write them, and as they read ours."""

import bz2
import gzip
import os
import random
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

PROGRAMS = {"gzip": "gz", "zstd": "zst", "xz": "xz", "bzip2": "bz2", "lz4": "lz4"}
TEXT = b"".join(b"%d\t%x\n" % (n, n * 2654435761 % 2**32) for n in range(60_000))


def through(command, data):
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


def read(weir, packed, *stages, **options):
    Path("packed").write_bytes(packed)
    return weir("./packed", *stages, text=False, **options)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_changed_bit_in_what_was_saved_is_found(weir, program):
    Path("noise").write_bytes(random.Random(1).randbytes(5000).replace(b"\n", b"") + b"\n")
    saved = Path(weir("./noise", "save", f"a.{PROGRAMS[program]}").stdout.strip())
    packed = bytearray(saved.read_bytes())
    packed[2500] ^= 1
    assert b"is damaged" in read(weir, packed, status=1).stderr


@pytest.mark.parametrize("program", PROGRAMS)
def test_members_may_be_empty_or_padded_with_zeros(weir, program):
    members = [through(program, text) for text in (TEXT, b"", b"last\n")]
    packed = bytes(8).join(members) + bytes(200_000)
    assert read(weir, packed).stdout == TEXT + b"last\n"
    assert weir(input=packed, text=False).stdout == TEXT + b"last\n"


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_fault_is_an_error_unless_it_lies_past_the_rows_wanted(weir, program):
    whole = through(program, b"1\n2\n")
    for rest, said in [(whole[:-3], b"is cut off"), (b"some text after it\n" * 3, b"is damaged")]:
        assert said in read(weir, whole + rest, status=1).stderr
        assert read(weir, whole + rest, "r2").stdout == b"1\n2\n"


@pytest.mark.parametrize(
    "command",
    ["zstd --long=31", "pzstd -p2", "xz -T2 --block-size=100k -1", "xz --check=sha256 -0",
     "lz4 -BD -B4 -BX", "bzip2 -1"],
)  # fmt: skip
def test_the_options_of_a_compressor_change_nothing(weir, command):
    packed = through(command, TEXT)
    roomy = os.environ | {"WEIR_MEMORY": "2G"}
    assert read(weir, packed, env=roomy).stdout == TEXT
    assert weir(input=packed, text=False, env=roomy).stdout == TEXT


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("command", ["zstd --long=27", "xz -T1 --lzma2=preset=0,dict=128M"])
def test_a_window_past_the_budget_is_refused(weir, command, threads):
    Path("packed").write_bytes(through(command, TEXT))
    words = ["--threads", threads, "./packed", "count"]
    assert "raise --memory" in weir("--memory", "64M", *words, status=1).stderr
    assert weir("--memory", "256M", *words).stdout == "60000\n"


@pytest.mark.parametrize("program", ["zstd", "lz4"])
def test_skippable_frames_may_come_first(weir, program):
    skippable = struct.pack("<II", 0x184D2A5F, 3) + b"\4\n\4"
    packed = 2 * skippable + through(program, TEXT) + skippable + through(program, b"last\n")
    assert read(weir, packed).stdout == TEXT + b"last\n"
    assert weir(input=packed, text=False).stdout == TEXT + b"last\n"
    assert b"is cut off" in read(weir, packed[:-2], status=1).stderr
    assert b"is cut off" in read(weir, packed[: len(packed) // 2], status=1).stderr


@pytest.mark.parametrize("checked", [0, 2])
def test_a_gzip_header_may_straddle_two_reads(weir, checked):
    header = b"\x1f\x8b\x08" + bytes([28 + checked]) + bytes(6) + b"\2\0ab" + b"name\0note\0"
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF)[:checked]
    member, first = header + gzip.compress(b"2\n")[10:], gzip.compress(b"1\n")
    packed = first
    for before in range(1, len(member)):
        packed += bytes(before * (128 << 10) - before - len(packed)) + member
    assert read(weir, packed).stdout == b"1\n" + b"2\n" * (len(member) - 1)


def test_bzip2_gives_its_members_in_order_and_reports_damage(weir):
    texts = [TEXT, b"", b"a" * 9_000_000, TEXT[:1000]]
    members = [bz2.compress(text, 1) for text in texts]
    Path("a.bz2").write_bytes(b"".join(members))
    assert weir("a.bz2", text=False).stdout == b"".join(texts)
    members[0] = members[0][:200_000] + b"??" + members[0][200_002:]
    Path("a.bz2").write_bytes(b"".join(members))
    done = weir("a.bz2", text=False, status=1)
    assert done.stdout[:100_000] == TEXT[:100_000]
    assert b"is damaged" in done.stderr
