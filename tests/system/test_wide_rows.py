"""Ten times the columns or keys cost about ten times the processor time, and never a hundred."""

import json
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from jobs import wait_until

FEW, MANY = 4_000, 40_000


def write_table(path, names):
    Path(path).write_text(",".join(names) + "\n" + ("1," * (len(names) - 1) + "1\n") * 3)


def write_records(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def write_files(width):
    names = [f"c{i}" for i in range(width)]
    wide = dict.fromkeys(names, 1)
    write_table("wide.csv", names)
    write_table("capitals.csv", [name.upper() for name in reversed(names)])
    write_records("wide.jsonl", [wide] * 3)
    write_records("sparse.jsonl", ({"id": i, name: i} for i, name in enumerate(names)))
    write_records("uneven.jsonl", [wide] + [{"c0": 1}] * 10 * width)


def processor_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@pytest.mark.parametrize(
    "spell",
    [
        "wide.jsonl | join c0 wide.jsonl",
        "wide.jsonl | join --outer c0 wide.csv",
        "sparse.jsonl | join id sparse.jsonl",
        "wide.csv | join c0 wide.csv",
        "wide.csv | intersect wide.csv",
        "wide.csv | difference capitals.csv",
        "wide.csv | union capitals.csv",
        "wide.jsonl | intersect wide.jsonl",
        "open wide.csv capitals.csv",
        "wide.csv | select {names}",
        "capitals.csv | sort {names}",
        "wide.csv | set {copies}",
        "wide.csv | describe",
        "sparse.jsonl | describe",
        "sparse.jsonl | set k = id % 2 | pivot k id count()",
        "uneven.jsonl | select m = merge(_, _)",
    ],
)
def test_time_is_in_step_with_the_width(weir, spell):
    def cost(width):
        write_files(width)
        names = ",".join(f"c{i}" for i in range(width))
        copies = ",".join(f"d{i}=c{i}" for i in range(width))
        Path("spell.weir").write_text(spell.format(names=names, copies=copies))
        start = processor_time()
        assert weir("--threads", 1, "-f", "spell.weir").stdout
        return processor_time() - start

    assert cost(MANY) < 30 * cost(FEW)


def test_a_wide_table_of_sparse_records_can_be_interrupted():
    write_files(MANY)
    spell = "sparse.jsonl | to csv | save out.csv.zst"
    with subprocess.Popen(["weir", "--threads", "1", "-c", spell]) as child:
        stat = Path(f"/proc/{child.pid}/stat")
        wait_until(lambda: int(stat.read_text().split()[13]) > 20)  # ticks of user time
        start = processor_time()
        child.send_signal(signal.SIGTERM)
        assert child.wait() != 0
    assert processor_time() - start < 2


def test_a_pipe_that_shows_a_clash_too_late_is_an_error(weir):
    Path("right.csv").write_text("id,v\n1,7\n")
    plain, clashing = '{"id":1}\n' * 1_000_000, '{"id":1,"v":0}\n'
    spell = ("--threads", 2, "-c", "from jsonl | join id right.csv | reduce sum(v), sum(v_2)")

    assert "rename" in weir(*spell, input=plain + clashing, status=1).stderr
    assert weir(*spell, input=clashing + plain).stdout.split()[-2:] == ["0", "7000007"]
