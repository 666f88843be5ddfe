"""Which files a job reads, and what becomes of Hadoop's settings."""

from pathlib import Path

import pytest
from jobs import parts


@pytest.fixture
def job(weir):
    """Each input file holds its own name."""
    names = ["in/a", "in/b", "in/.a.crc", "in/_SUCCESS", "in/_logs/x", "days/1/c", "days/2/d"]
    for name in [*names, "x,y", "{z}"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{name}\n")
    start = ["mapreduce", "-output", "out", "-numReduceTasks", 1]
    return lambda *flags, **options: weir(*start, *flags, **options)


@pytest.mark.parametrize(
    ("inputs", "read"),
    [
        ("in", "in/a in/b"),
        ("in/", "in/a in/b"),
        ("in/*", "in/a in/b"),
        ("in/_S*", "in/_SUCCESS"),
        ("in/.a.crc", "in/.a.crc"),
        ("in/_logs/", "in/_logs/x"),
        ("in/a,days/1", "days/1/c in/a"),
        ("in/a days/2/d", "days/2/d in/a"),
        ("in/{a,b}", "in/a in/b"),
        ("{in/a,days/{1,2}}*,in/b", "days/1/c days/2/d in/a in/b"),
        ("x,y {z}", "x,y {z}"),
        ("days -D mapreduce.input.fileinputformat.input.dir.recursive=true", "days/1/c days/2/d"),
    ],
)
def test_the_files_that_input_names(job, inputs, read):
    assert job("-input", *inputs.split()).stderr == ""
    assert parts("out")[0].decode().split() == read.split()


@pytest.mark.parametrize("inputs", ["in/a,in/c", "in/{a,c}", "in/a,", "in/{a", "in/{{a}", "{}"])
def test_a_missing_member_of_a_list_is_an_error(job, inputs):
    assert "no such file" in job("-input", inputs, status=2).stderr


def test_subfolders_are_not_left_out_in_silence(job):
    assert "recursive=true" in job("-input", "days", status=1).stderr
    Path("days/top").write_text("top\n")
    assert "not days/2" in job("-input", "days").stderr


@pytest.mark.parametrize(
    "setting",
    [
        "mapreduce.output.fileoutputformat.compress=true",
        "mapred.output.compress=TRUE",
        "mapreduce.output.textoutputformat.separator=,",
        "mapred.textoutputformat.separator=",
        "stream.reduce.output.field.separator=.",
        "stream.reduce.input.field.separator=,",
        "stream.map.input.ignoreKey=false",
        "stream.map.output=typedbytes",
        "textinputformat.record.delimiter=;",
        "mapreduce.input.linerecordreader.line.maxlength=9",
        "mapreduce.input.fileinputformat.split.minsize=9999999999",
        "mapreduce.job.output.group.comparator.class=Mine",
        "mapred.partitioner.class=Mine",
        "mapreduce.map.env=A=1",
    ],
)
def test_a_setting_that_would_change_the_output_is_refused(job, setting):
    said = job("-input", "in", "-D", setting, status=2).stderr
    assert f"does not honour {setting.partition('=')[0]}," in said
    assert not Path("out").exists()


def test_settings_that_change_nothing_are_accepted(job):
    settings = [
        "mapreduce.output.fileoutputformat.compress=False",
        "mapreduce.output.textoutputformat.separator=\\t",
        "mapreduce.map.output.compress=true",
        "mapreduce.job.name=count",
        "mapreduce.map.memory.mb=2048",
        "my.own.class=first",
    ]
    job("-input", "in", *(f"-D{setting}" for setting in settings))
    assert parts("out") == [b"in/a\nin/b\n"]


def test_a_whole_key_is_hashed_as_a_java_string(job):
    """The hashCodes of these are 97, 98, 252 and 1772899, which leave 6, 0, 0 and 2."""
    Path("keys").write_text("a\nb\nü\n😀\n")
    job("-input", "keys", "-numReduceTasks", 7, "-partitioner", "KeyFieldBasedPartitioner")
    assert [part.decode() for part in parts("out")] == ["b\nü\n", "😀\n", "a\n"]


def test_a_byte_order_mark_is_no_part_of_the_first_key(job):
    for name in ("in/a", "in/b"):
        Path(name).write_text("\ufeffword\nword\n")
    Path("in/c").write_text("\ufeff")
    job("-input", "in", "-reducer", "uniq -c")
    assert parts("out")[0].split() == [b"4", b"word"]


def test_a_name_in_a_task_is_that_of_the_job_s_session(weir):
    weir("-c", "my_rows = i[default]")
    weir("--session", "other", "-c", "my_rows = i[chosen]")
    done = weir("--session", "other", "-c", "n1 | mapreduce [ ] [ union [ my_rows ] ] --reducers 2")
    assert done.stdout == "1\nchosen\n"
