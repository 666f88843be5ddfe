"""Times weir's kernel beside ipykernel. Run it with Jupyter's Python, and weir on PATH."""

import os
import statistics
import subprocess
import tempfile
import time

from jupyter_client import KernelManager

KERNELS = {"weir": ("n1", "n wcl"), "python3": ("1", "while True: pass")}


def await_reply(client, request):
    while client.get_shell_msg(timeout=60)["parent_header"]["msg_id"] != request:
        pass


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(name):
    trivial, endless = KERNELS[name]
    manager = KernelManager(kernel_name=name)

    def start():
        nonlocal client
        manager.start_kernel()
        client = manager.client()
        client.context.reconnect_ivl = 2  # or its first failed try costs any kernel 100 ms
        client.start_channels(hb=False)
        await_reply(client, client.kernel_info())

    def interrupt():
        manager.interrupt_kernel()
        await_reply(client, request)

    client = None
    ready = seconds(start)
    client.wait_for_ready(60)
    cells = [
        seconds(lambda: client.execute_interactive(trivial, output_hook=id)) for _ in range(200)
    ]
    request = client.execute(endless, stop_on_error=False)
    time.sleep(0.2)
    interrupted = seconds(interrupt)
    client.stop_channels()
    manager.shutdown_kernel(now=True)
    return ready, statistics.median(cells), interrupted


def main():
    with tempfile.TemporaryDirectory() as home:
        subprocess.run(
            ["weir", "--install-kernel", "--prefix", home], check=True, capture_output=True
        )
        os.environ.update(JUPYTER_PATH=f"{home}/share/jupyter", WEIR_SESSION=f"{home}/session")
        rounds = [[measure(name) for name in KERNELS] for _ in range(5)]
    print("| | weir, ms | ipykernel, ms | ratio |\n|---|--:|--:|--:|")
    for n, what in enumerate(("start to ready", "a trivial cell", "an interrupt")):
        ours, theirs = (1000 * statistics.median(r[who][n] for r in rounds) for who in (0, 1))
        print(f"| {what} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
