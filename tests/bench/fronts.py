"""The ways to run something and time it: a shell command, and a cell in the REPL or the kernel."""

import os
import pty
import select
import signal
import subprocess
import termios
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jupyter_client import KernelManager

PATIENCE = 300  # seconds, after which anything is taken to hang


class Failed(Exception):
    pass


@dataclass
class Cost:
    wall: float
    cpu: float  # of user and system
    peak: int = 0  # bytes of memory
    stopped: bool = False  # before its end, so that its times are only a bound


def stop(child):
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


def environment(folder, settings):
    return os.environ | {"TMPDIR": str(folder), "WEIR_SESSION": f"{folder}/session"} | settings


@cache
def cost_of_nothing(folder):
    return min((launch(":", folder) for _ in range(9)), key=lambda cost: cost.wall)


def shell(command, folder, limit=None, settings=None):
    """Run a command into the file `out`, for at most `limit` seconds. Our own part is left out."""
    nothing, cost = cost_of_nothing(folder), launch(command, folder, limit, settings)
    if (own_times := folder / "seconds").exists() and not cost.stopped:
        cost.wall, cost.cpu = map(float, own_times.read_text().split())
    else:
        cost.wall, cost.cpu = cost.wall - nothing.wall, cost.cpu - nothing.cpu
    return cost


def launch(command, folder, limit=None, settings=None):
    own_times, peak, errors = (folder / name for name in ("seconds", "peak", "errors"))
    for path in (own_times, folder / "out"):
        path.unlink(missing_ok=True)
    env = environment(folder, settings or {})
    with (folder / "out").open("wb") as out, errors.open("wb") as err:
        start = time.perf_counter()
        # A child of this process would count our memory as its own; one of `time` does not.
        child = subprocess.Popen(
            ["time", "-f", "%M", "-o", peak, "sh", "-c", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    timer = threading.Timer(limit or PATIENCE, stop, [child])
    timer.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    except KeyboardInterrupt:
        stop(child)
        raise
    finally:
        wall = time.perf_counter() - start
        timer.cancel()
    if limit and child.returncode == -signal.SIGKILL:
        return Cost(wall, wall, stopped=True)
    if child.returncode:
        raise Failed(f"{command}\n{errors.read_text(errors='replace')[-600:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, 1024 * int(peak.read_text()))


class Front:
    """A process that runs cell after cell. It would only show the first rows, so it saves them."""

    def cpu(self):
        stat = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, stat[11:15])) / os.sysconf("SC_CLK_TCK")

    def run(self, cell):
        out = self.folder / "out"
        out.unlink(missing_ok=True)
        self.enter(".free")  # so that no stage comes from the cache
        cpu, start = self.cpu(), time.perf_counter()
        said = self.enter(rf"{cell} | \>./out")
        cost = Cost(time.perf_counter() - start, self.cpu() - cpu)
        if not out.exists():
            raise Failed(f"{cell}\n{said[-600:]}")
        return cost


class Repl(Front):
    """The prompt, on a terminal. It asks for bracketed pastes just when it awaits a line."""

    READY, BUSY = b"\033[?2004h", b"\033[?2004l"

    def __init__(self, folder, settings):
        self.folder = folder
        self.terminal, far_end = pty.openpty()
        termios.tcsetwinsize(far_end, (40, 200))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "weir"],
            cwd=folder,
            env=environment(folder, settings)
            | {"TERM": "xterm", "XDG_DATA_HOME": f"{folder}/session"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), far_end),
        )
        os.close(far_end)
        self.pid = self.process.pid
        self.read_until(lambda seen: self.READY in seen)

    def read_until(self, done):
        seen = b""
        while not done(seen):
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                raise TimeoutError(seen[-600:])
            seen += os.read(self.terminal, 1 << 16)
        return seen.decode(errors="replace")

    def enter(self, cell):
        os.write(self.terminal, f"\033[200~{cell}\033[201~\r".encode())
        return self.read_until(lambda seen: self.READY in seen.partition(self.BUSY)[2])

    def close(self):
        os.close(self.terminal)
        self.process.wait()


class Kernel(Front):
    def __init__(self, folder, settings):
        self.folder = folder
        install = ["weir", "--install-kernel", "--prefix", folder / "session"]
        subprocess.run(install, check=True, capture_output=True)
        os.environ["JUPYTER_PATH"] = f"{folder}/session/share/jupyter"
        self.manager = KernelManager(kernel_name="weir")
        self.manager.start_kernel(cwd=folder, env=environment(folder, settings))
        self.pid = self.manager.provisioner.pid
        self.client = self.manager.client()
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(PATIENCE)

    def enter(self, cell):
        reply = self.client.execute_interactive(cell, output_hook=id, timeout=PATIENCE)
        return reply["content"].get("evalue", "")

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


FRONTS = {"repl": Repl, "kernel": Kernel}
