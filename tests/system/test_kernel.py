"""The kernel, through Jupyter's own client."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
import zmq
from conftest import ROOT
from jobs import wait_until
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session
from notebooks import PATIENCE, install_kernel, started_kernel

EXAMPLES = ROOT / "share/examples"


@pytest.fixture(autouse=True)
def installed(folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)


@pytest.fixture
def kernel(installed):
    with started_kernel() as started:
        yield started


def is_gone(pid):
    stat = Path(f"/proc/{pid}/stat")
    return not stat.exists() or stat.read_text().split()[2] == "Z"


def start_sleeper(kernel):
    request = kernel.client.execute("e'echo $$ >pid.new; mv pid.new pid; exec sleep 600'")
    wait_until(Path("pid").exists)
    return request, int(Path("pid").read_text())


def test_a_request_is_busy_then_input_then_result_then_idle(kernel):
    request = kernel.client.execute("open cities.csv | take 2")
    messages = kernel.published(request)
    kinds = [m["content"].get("execution_state", m["msg_type"]) for m in messages]
    assert kinds[:2] == ["busy", "execute_input"]
    assert kinds[-1] == "idle"
    data = messages[-2]["content"]["data"]
    assert data["text/plain"].splitlines()[0].split() == ["city", "country", "zone"]
    assert re.findall("<td[^>]*>(.*?)</td>", data["text/html"])[:3] == ["Oslo", "Norway", "north"]
    assert "2 rows" in data["text/html"]
    assert kernel.reply(request)["execution_count"] == 1


def test_only_stored_cells_are_counted_and_silent_ones_say_nothing(kernel):
    assert kernel.run("n1", store_history=False)[0]["execution_count"] == 0
    reply, said = kernel.run("n1", silent=True)
    assert (reply["execution_count"], list(said)) == (0, ["status"])
    assert kernel.run("")[0]["execution_count"] == 1


def test_an_error_has_its_caret_and_its_hint(kernel):
    reply, said = kernel.run("open sales.csv | select prcie")
    lines = [re.sub("\x1b[^m]*m", "", line) for line in said["error"][0]["traceback"]]
    assert reply["status"] == "error"
    assert lines[1].index("prcie") == lines[2].index("^^^^^")
    assert "price" in lines[3]


@pytest.mark.parametrize(("stops", "status"), [(True, "aborted"), (False, "ok")])
def test_cells_behind_a_failure_run_only_if_asked(kernel, stops, status):
    kernel.client.execute("e'until [ -e go ]; do sleep 0.01; done; exit 1'", stop_on_error=stops)
    queued = kernel.client.execute("n1 \\>ran")
    kernel.reply(kernel.send("control", "kernel_info_request", {}), "control")
    Path("go").touch()
    assert kernel.reply(queued)["status"] == status
    assert Path("ran").exists() != stops
    assert kernel.run("n1")[0]["status"] == "ok"


def test_markup_and_bad_bytes_in_data_are_text(kernel):
    Path("odd.csv").write_bytes(b"<b>name</b>,n\n<script>alert(1)</script>,caf\xe9\n")
    data = kernel.data("open odd.csv")
    assert "<script" not in data["text/html"]
    assert "<b>" not in data["text/html"]
    assert "&#60;script&#62;" in data["text/html"]
    assert "caf\\xe9" in data["text/plain"]
    assert kernel.run("e'printf \"a\\377b\\n\" >&2'")[1]["stream"][0]["text"] == "a\\xffb\n"


def test_long_nested_values_fold(kernel):
    assert "<details><summary>[1,2,3," in kernel.data("n99 | reduce all = list(a)")["text/html"]


def test_millions_of_rows_and_a_flood_of_notes_make_a_small_output(kernel):
    _, said = kernel.run("n8E6 e'cat; seq 100000 >&2'")
    final = said["execute_result"][-1]["data"]
    assert "of 8,000,000 rows" in final["text/plain"]
    assert len(json.dumps([final, said["stream"]])) < 50_000


def test_slow_work_shows_early_rows_in_one_display(kernel):
    request = kernel.client.execute(
        "e'echo early; until [ -e go ]; do sleep 0.01; done; echo late'"
    )
    messages = kernel.published(request, lambda m: "early" in str(m["content"].get("data")))
    Path("go").touch()
    shown = (messages + kernel.published(request))[2:-1]
    assert [m["msg_type"] for m in shown] == [
        "display_data",
        *["update_display_data"] * (len(shown) - 3),
        "clear_output",
        "execute_result",
    ]
    assert len({m["content"]["transient"]["display_id"] for m in shown[:-2]}) == 1
    assert "early\nlate\n2 rows" in shown[-1]["content"]["data"]["text/plain"]


def test_stages_are_a_table_each(kernel):
    _, said = kernel.run(".stages open sales.csv | where qty > 6 | count")
    tables = said["execute_result"]
    assert sum("<table" in table["data"].get("text/html", "") for table in tables) == 3


def test_a_plot_is_a_picture_whose_titles_are_text(kernel):
    data = kernel.data("open sales.csv | plot hist price --title '<script>x</script> `touch ran`'")
    picture = ElementTree.fromstring(data["image/svg+xml"])
    assert "<script>x</script> `touch ran`" in "".join(picture.itertext())
    assert "price" in data["text/plain"]
    assert not Path("ran").exists()


def test_names_are_shared_with_the_command_line_and_notes_are_shown(kernel, weir):
    kernel.run("towns = open cities.csv")
    assert weir("towns", "count").stdout == "7\n"
    weir("-c", "three = n3")
    assert kernel.data("three | count")["text/plain"].startswith("3\n")
    with Path("cities.csv").open("a") as file:
        file.write("Bern,Switzerland,north\n")
    assert "cities.csv" in kernel.run("towns | count")[1]["stream"][0]["text"]


def test_completion_counts_characters_and_inspection_shows_a_name(kernel):
    code = 'open sales.csv | where city == "😀é" | select pr'
    reply = kernel.reply(kernel.client.complete(code, len(code) + 1))
    assert "price" in reply["matches"]
    assert code[reply["cursor_start"] : reply["cursor_end"]] == "pr"
    kernel.run("towns = open cities.csv")
    told = kernel.reply(kernel.client.inspect("towns", 3))["data"]["text/plain"]
    assert all(part in told for part in ("open cities.csv", "fresh", "country", "Oslo"))


def test_history_keeps_no_password(kernel):
    kernel.run("n1 # redis://:hunter2@127.0.0.1/x")
    told = kernel.reply(kernel.client.history(hist_access_type="tail", n=1))["history"]
    assert "n1" in told[0][2]
    assert "hunter2" not in str(told)


@pytest.mark.parametrize("by_message", [False, True])
def test_an_interrupt_ends_the_cell_and_its_child(kernel, by_message):
    request, child = start_sleeper(kernel)
    assert (
        kernel.reply(kernel.send("control", "kernel_info_request", {}), "control")["status"] == "ok"
    )
    assert kernel.client.hb_channel.is_beating()
    if by_message:
        kernel.send("control", "interrupt_request", {})
    else:
        kernel.manager.interrupt_kernel()
    assert kernel.reply(request)["ename"] == "Interrupted"
    assert is_gone(child)
    assert kernel.run("n1")[0]["status"] == "ok"


def test_the_heartbeat_echoes_during_a_cell(kernel):
    start_sleeper(kernel)
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.connect(f"tcp://127.0.0.1:{kernel.manager.hb_port}")
        socket.send(b"ping")
        assert socket.poll(PATIENCE * 1000)
        assert socket.recv() == b"ping"
    kernel.manager.interrupt_kernel()


def test_shutdown_stops_a_cell_and_the_kernel(kernel):
    _, child = start_sleeper(kernel)
    assert kernel.reply(kernel.client.shutdown(restart=True), "control")["restart"] is True
    assert kernel.manager.provisioner.process.wait(PATIENCE) == 0
    assert is_gone(child)


def test_the_kernel_ends_with_its_parent():
    path, ports = write_connection_file("connection.json", ip="127.0.0.1", key=b"k")
    with subprocess.Popen(["sleep", "600"]) as parent:
        orphan = subprocess.Popen(
            ["weir-kernel", path], env=os.environ | {"JPY_PARENT_PID": str(parent.pid)}
        )
        with zmq.Context() as context, context.socket(zmq.REQ) as heartbeat:
            heartbeat.connect(f"tcp://127.0.0.1:{ports['hb_port']}")
            heartbeat.send(b"ping")
            assert heartbeat.poll(PATIENCE * 1000)
        parent.kill()
    assert orphan.wait(PATIENCE) == 0


def test_ipc_works_as_tcp_does(tmp_path_factory):
    with started_kernel(transport="ipc", ip=str(tmp_path_factory.mktemp("k") / "s")) as kernel:
        assert kernel.data("n2 r+1")["text/plain"].startswith("2\n")


def test_a_new_subscriber_is_welcomed_and_an_unknown_comm_is_closed(kernel):
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        socket.connect(f"tcp://127.0.0.1:{kernel.manager.iopub_port}")
        assert socket.poll(PATIENCE * 1000)
        assert json.loads(socket.recv_multipart()[3])["msg_type"] == "iopub_welcome"
    said = kernel.published(kernel.send("shell", "comm_open", {"comm_id": "c", "target_name": "t"}))
    assert (said[1]["msg_type"], said[1]["content"]["comm_id"]) == ("comm_close", "c")


def test_a_cell_that_jansson_cannot_read_fails_as_any_other(kernel):
    reply, said = kernel.run("n1 \0")
    assert (reply["status"], reply["execution_count"]) == ("error", 1)
    assert "NUL" in said["error"][0]["evalue"]


def test_a_client_that_sends_a_frame_past_the_limit_is_disconnected(kernel):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            socket.connect(f"tcp://127.0.0.1:{kernel.manager.shell_port}")
            socket.send(bytes((64 << 20) + 1))
            assert monitor.poll(PATIENCE * 1000)
            socket.disable_monitor()
    assert kernel.data("n1")["text/plain"].startswith("1\n")


def test_forged_replayed_and_malformed_messages_run_nothing(kernel):
    session, rng = kernel.client.session, random.Random(7)
    appending = {"code": "e'echo ran >>log'"}
    genuine = session.serialize(session.msg("execute_request", appending))
    forger = Session(key=b"another key")
    scraps = [
        b"",
        b"{}",
        b"[]",
        b"null",
        b"\xff",
        b'{"msg_type":7}',
        b"[" * 5000,
        b'{"code":"\\ud800"}',
        b'{"code":1,"cursor_pos":-5,"n":-1,"user_expressions":3}',
    ]
    kinds = ["execute", "complete", "inspect", "is_complete", "history", "comm_info", "", "x" * 999]
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger = 0
        socket.connect(f"tcp://127.0.0.1:{kernel.manager.shell_port}")
        for frames in (
            genuine,
            genuine,
            forger.serialize(forger.msg("execute_request", appending)),
        ):
            socket.send_multipart(frames)
        for number in range(300):
            header = json.dumps({"msg_type": rng.choice(kinds) + "_request", "msg_id": number})
            signed = [rng.choice([header.encode()] * 20 + scraps), *rng.choices(scraps, k=3)]
            frames = [b"<IDS|MSG>", session.sign(signed), *signed, *[b"more"] * rng.randrange(20)]
            socket.send_multipart(frames[rng.choice([0, 0, 0, 1]) : rng.choice([3, 99, 99, 99])])
        last = session.send(socket, "kernel_info_request", {})["header"]["msg_id"]
        while last.encode() not in b"".join(
            socket.recv_multipart() if socket.poll(PATIENCE * 1000) else 0
        ):
            pass
    assert Path("log").read_text() == "ran\n"


@pytest.mark.parametrize(
    "name", sorted({p.name for p in EXAMPLES.glob("*.ipynb")} - {"python.ipynb"})
)
def test_an_example_notebook_runs_under_nbconvert(name):
    convert = [sys.executable, "-m", "nbconvert", "--to=notebook", "--execute", "--output=done"]
    subprocess.run([*convert, name], check=True, timeout=300)
    cells = [cell for cell in nbformat.read("done.ipynb", 4).cells if cell.cell_type == "code"]
    assert any(
        "<table" in output.get("data", {}).get("text/html", "")
        for cell in cells
        for output in cell.outputs
    )
    assert Path("done.ipynb").stat().st_size < 500_000


def test_jupyter_console_runs_a_cell():
    console = [sys.executable, "-m", "jupyter_console", "--kernel=weir", "--simple-prompt"]
    done = subprocess.run(
        console,
        input="open cities.csv | sort city | take 1\n",
        text=True,
        capture_output=True,
        timeout=PATIENCE,
        check=False,
    )
    assert "Ghana" in done.stdout
