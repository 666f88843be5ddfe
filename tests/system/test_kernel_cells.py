"""What `|` continues in a notebook, and what Jupyter's other clients are shown."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
import zmq
from conftest import ROOT
from notebooks import PATIENCE, install_kernel, started_kernel

DOUBLE = "| set v = v * 2"


@pytest.fixture(autouse=True)
def installed(folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    Path("a.csv").write_text("v\n5\n")


@pytest.fixture
def kernel(installed):
    with started_kernel() as started:
        yield started


def run(kernel, cell, code, deleted=()):
    """Run a cell as JupyterLab does. Gives the words of its result, or its error."""
    metadata = {"cellId": cell, "deletedCells": deleted} if cell else {}
    message = kernel.client.session.msg("execute_request", {"code": code}, metadata=metadata)
    kernel.client.shell_channel.send(message)
    said = {m["msg_type"]: m["content"] for m in kernel.published(message["header"]["msg_id"])}
    if "error" in said:
        return said["error"]["evalue"]
    if "execute_result" in said:
        return said["execute_result"]["data"]["text/plain"]
    return said.get("stream", {}).get("text")


def value(kernel, *arguments):
    return int(run(kernel, *arguments).splitlines()[2])


def test_an_edited_cell_continues_the_same_cell_and_says_which(kernel):
    shutil.copy(ROOT / "share/examples/sales.csv", ".")
    run(kernel, "a", "open sales.csv")
    assert "422 rows" in run(kernel, "b", '| where city == "Lima"')
    run(kernel, "c", "n3")
    assert re.search(
        r"259 rows .* continues cell \[1\]", run(kernel, "b", '| where city == "Oslo"')
    )


@pytest.mark.parametrize("ids", [("a", "b"), (None, None)])
def test_a_cell_never_continues_its_own_result(kernel, ids):
    run(kernel, ids[0], "open a.csv")
    for _ in range(3):
        assert value(kernel, ids[1], DOUBLE) == 10
        run(kernel, None, ".streams")


def test_a_plot_can_be_drawn_again_also_of_a_sample(kernel):
    run(kernel, "a", "n1000 | sample 5")
    pictures = {run(kernel, "b", "| plot line a, y = a") for _ in range(3)}
    assert len(pictures) == 1
    assert "image/svg+xml" in kernel.data("n1000 | sample 5 | plot line a, y = a")


def test_a_cell_takes_the_newest_result_of_the_cell_that_it_continues(kernel):
    run(kernel, "a", "open a.csv")
    run(kernel, "b", DOUBLE)
    assert value(kernel, "c", DOUBLE) == 20
    run(kernel, "a", "open a.csv | set v = 1")
    assert value(kernel, "c", DOUBLE) == 20
    assert value(kernel, "b", DOUBLE) == 2
    assert value(kernel, "c", DOUBLE) == 4
    assert value(kernel, "c", DOUBLE, ["b"]) == 2
    assert "no last result" in run(kernel, "a", "| count")
    assert "which gave no result" in run(kernel, "c", DOUBLE)


def test_a_cell_continues_the_rows_shown_though_their_file_has_changed(kernel):
    run(kernel, "a", "open a.csv")
    Path("a.csv").write_text("v\n700\n")
    assert value(kernel, "b", DOUBLE) == 10
    run(kernel, "a", "open a.csv")
    assert value(kernel, "b", DOUBLE) == 1400


def test_a_definition_does_not_build_on_itself_when_its_cell_runs_again(kernel):
    run(kernel, "a", "prices = open a.csv")
    assert "continues cell [1]" in run(kernel, "b", "prices = " + DOUBLE)
    assert "prices has changed" in run(kernel, "b", "prices = " + DOUBLE)
    assert value(kernel, "c", "prices") == 10


@pytest.mark.parametrize("spell", ["n1E5 | sample 5", "i0 +[n1E5 | sample 5]", "n5 p'rand'"])
def test_random_rows_are_continued_as_they_were_shown(kernel, spell):
    shown = run(kernel, "a", spell).splitlines()[:-1]
    run(kernel, "b", "| take 1")
    run(kernel, "c", "n1")
    assert run(kernel, "b", "| take 9").splitlines()[:-1] == shown


def test_a_name_can_be_replaced_by_a_sample_of_it(kernel):
    kernel.run("many = n1E5")
    shown = run(kernel, None, "many | sample 5").splitlines()[:-1]
    kernel.run("many = | take 5")
    assert run(kernel, None, "many").splitlines()[:-1] == shown


def test_a_sample_is_cached_only_if_it_has_a_seed(kernel):
    Path("b.csv").write_text("v\n" + "".join(f"{n}\n" for n in range(300_000)))
    spell = "open b.csv | sample 1000 {} | sort v | reduce sum(v * v)"
    assert len({value(kernel, "a", spell.format("")) for _ in range(3)}) == 3
    run(kernel, "a", spell.format("--seed 1"))
    assert "reused" in run(kernel, "a", spell.format("--seed 1"))


def test_under_nbclient_equal_cells_are_two_and_a_slow_one_has_just_its_result():
    codes = ["open a.csv", DOUBLE, DOUBLE, "e'echo noted >&2; sleep 1; echo late'"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in codes])
    nbclient.NotebookClient(notebook, kernel_name="weir", timeout=PATIENCE).execute()
    assert notebook.cells[2].outputs[0].data["text/plain"].splitlines()[2].strip() == "20"
    assert [o.output_type for o in notebook.cells[3].outputs] == ["stream", "execute_result"]


@pytest.mark.parametrize(
    "client", [["jupyter", "run", "slow.weir"], ["jupyter_console", "--simple-prompt"]]
)
def test_a_terminal_client_shows_the_result_of_a_slow_cell(client):
    cell = "e'sleep 1; echo fini''shed'\n"
    Path("slow.weir").write_text(cell)
    done = subprocess.run(
        [sys.executable, "-m", *client, "--kernel=weir"],
        input=cell,
        text=True,
        capture_output=True,
        timeout=PATIENCE,
        check=False,
    )
    assert "finished" in done.stdout
    assert "so far" not in done.stdout


def test_the_kernel_runs_in_a_pid_namespace(folder):
    unshare = ["unshare", "--map-root-user", "--pid", "--kill-child"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this user may not make namespaces")
    path = folder.parent / "share/jupyter/kernels/weir/kernel.json"
    spec = json.loads(path.read_text())
    path.write_text(json.dumps(spec | {"argv": unshare + spec["argv"]}))
    with started_kernel() as kernel:
        assert kernel.data("n2 r+1")["text/plain"].startswith("2\n")


def test_a_stalled_subscriber_misses_messages_and_others_do_not(kernel):
    cells, notes = 40, 400
    with zmq.Context() as context, context.socket(zmq.SUB) as stalled:
        stalled.rcvhwm, stalled.rcvbuf = 1, 4096
        stalled.subscribe(b"")
        stalled.connect(f"tcp://127.0.0.1:{kernel.manager.iopub_port}")
        assert stalled.poll(PATIENCE * 1000)
        for _ in range(cells):
            _, said = kernel.run(f"e'seq -f %01000g {notes} >&2'")
            assert sum(part["text"].count("\n") for part in said["stream"]) == notes
        queued = 0
        while stalled.poll(1000):
            queued += len(b"".join(stalled.recv_multipart()))
    assert queued < cells * notes * 1000
