"""ni's operators that meet other programs: compressors, compilers and shells."""

import hashlib
import os
import random
import subprocess
from pathlib import Path

import pytest


def lines(done):
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    ("word", "program"),
    [("z", "gzip"), ("zz", "zstd"), ("zx9", "xz"), ("zb", "bzip2"), ("z4", "lz4"), ("zo", "lzop")],
)
def test_the_usual_programs_read_what_z_writes(weir, word, program):
    packed = weir("n200000", word, text=False).stdout
    plain = subprocess.run([program, "-dc"], input=packed, capture_output=True, check=True).stdout
    assert plain == weir("n200000", text=False).stdout


def test_compressed_data_that_is_cut_off_fails(weir):
    assert "cut off" in weir("n5000", "z", "ehead -c 2000", "zd", status=1).stderr


@pytest.mark.parametrize("text", [b"BZh9 is a name\n", b"x\x01 plain\n", b"x\x9c plain\n"])
def test_text_that_starts_like_compressed_data_passes(weir, text):
    assert weir("zd", input=text, text=False).stdout == text


@pytest.mark.parametrize(
    "spell",
    ["n3 +[e'exit 1']", "n3 S2[e'exit 1']", "n3 f[%x : e'exit 1']", "n3 =[e'exit 1']",
     "n3 vA[e'exit 1']", "n3 w[e'exit 1']", "::c[e'exit 1'] //:c", "n3 \\*[e'exit 1']"],
)  # fmt: skip
def test_a_command_that_fails_at_any_depth_fails_the_spell(weir, spell):
    assert "status 1" in weir("-c", spell, status=1).stderr


def test_a_failed_spell_keeps_the_old_file_and_leaves_no_checkpoint(weir):
    Path("old").write_text("kept\n")
    weir("n3", "ecat; exit 1", ">old", status=1)
    weir("eecho part; exit 1", ":made", status=1)
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("old", "kept\n")]


def test_a_full_device_fails_the_spell(weir):
    assert "/dev/full" in weir("n3", ">/dev/full", status=1).stderr
    with Path("/dev/full").open("w") as full:
        weir("n3", stdout=full, status=1)


def test_an_option_of_ni_that_is_left_out_says_so(weir):
    assert "not supported" in weir("--js", status=2).stderr


def test_a_program_that_is_named_like_a_verb_runs(weir):
    assert lines(weir("ib", "ia", "esort")) == ["a", "b"]


def test_copies_of_a_command_share_the_rows_and_stop_when_asked(weir):
    counts = lines(weir("n300000", "S3[ewc -l]"))
    assert (len(counts), sum(map(int, counts))) == (3, 300000)
    assert len(lines(weir("n", "S2[ecat]", "r5"))) == 5


def test_a_closure_runs_its_command_once(weir):
    done = weir("-c", "::c[e'echo x >>log; echo y'] //:c n2 f[%x : //:c]")
    assert (lines(done), Path("log").read_text()) == (["y"] * 3, "x\n")


def test_the_calls_of_fx_run_at_once(weir):
    os.mkfifo("meet")
    spell = "i'cat meet' i'echo hello >meet' fx2[%c : e'%c']"
    assert lines(weir("-c", spell)) == ["hello"]


def test_interleaving_passes_rows_from_one_stream_while_the_other_waits(weir):
    os.mkfifo("never")
    assert lines(weir("-c", "e'cat never' %[ia] r1")) == ["a"]


def test_a_command_in_v_may_hold_all_its_rows(weir):
    assert lines(weir("--memory", "16M", "n300000", "fAA", "vB[etac]", "r+1")) == ["300000\t1"]


def test_another_process_reads_a_named_pipe():
    with subprocess.Popen(
        ["weir", "n3", "|queue"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as writer:
        assert writer.stdout.readline() == "pipe://queue\n"
        assert Path("queue").read_text() == "1\n2\n3\n"
    assert (writer.returncode, Path("queue").exists()) == (0, False)


def test_perl_may_name_the_files_to_read(weir):
    Path("file1").write_text("a\n")
    assert lines(weir("1", 'Wn<"file$_"')) == ["1\t1\ta"]


def test_a_c_program_runs_on_the_stream_and_leaves_nothing(weir, folder):
    source = "#include <stdio.h>\nint main(void) { putchar(getchar() + 1); }"
    here = {**os.environ, "TMPDIR": str(folder)}
    assert weir("ia", "c99" + source, env=here).stdout == "b"
    assert "error" in weir("c99int main(", env=here, status=1).stderr
    assert not list(folder.iterdir())


def test_md5_agrees_with_python_at_every_length(weir):
    draw = random.Random(1)
    texts = ["".join(draw.choices("abc012", k=length)) for length in range(150)]
    digests = lines(weir(",m", input="\n".join(texts) + "\n"))
    assert digests == [hashlib.md5(text.encode()).hexdigest() for text in texts]
