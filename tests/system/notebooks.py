"""Starting the kernel as Jupyter does, and gathering what it says."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from jupyter_client import KernelManager

PATIENCE = 120


def install_kernel(monkeypatch, home):
    subprocess.run(["weir", "--install-kernel", "--prefix", home], check=True)
    monkeypatch.setenv("JUPYTER_PATH", str(Path(home, "share/jupyter")))
    for kind in ("RUNTIME", "CONFIG", "DATA"):
        monkeypatch.setenv(f"JUPYTER_{kind}_DIR", str(Path(home, kind.lower())))
    monkeypatch.setenv("IPYTHONDIR", str(Path(home, "ipython")))


class Kernel:
    def __init__(self, manager):
        self.manager = manager
        self.client = manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)
        self.pid = manager.provisioner.pid

    def published(self, request, until=lambda m: m["content"].get("execution_state") == "idle"):
        messages = []
        while not messages or not until(messages[-1]):
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            if message["parent_header"].get("msg_id") == request:
                messages.append(message)
        return messages

    def reply(self, request, channel="shell"):
        while True:
            message = getattr(self.client, f"get_{channel}_msg")(timeout=PATIENCE)
            if message["parent_header"]["msg_id"] == request:
                return message["content"]

    def run(self, code, **options):
        """The reply, and the contents of what was published, by type."""
        request = self.client.execute(code, **options)
        said = {}
        for message in self.published(request):
            said.setdefault(message["msg_type"], []).append(message["content"])
        return self.reply(request), said

    def data(self, code):
        reply, said = self.run(code)
        assert reply["status"] == "ok", reply
        return said["execute_result"][-1]["data"]

    def send(self, channel, kind, content):
        message = self.client.session.msg(kind, content)
        getattr(self.client, f"{channel}_channel").send(message)
        return message["header"]["msg_id"]


@contextmanager
def started_kernel(**options):
    manager = KernelManager(kernel_name="weir", **options)
    manager.start_kernel(cwd=os.getcwd())
    try:
        kernel = Kernel(manager)
        yield kernel
        kernel.client.stop_channels()
    finally:
        manager.shutdown_kernel(now=True)
