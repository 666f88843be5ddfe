"""Running the program. All that passes to it and from it lies in files in memory."""

import ctypes
import json
import mmap
import os
import re
import signal
import subprocess
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from typing import IO, Any

from ._errors import Error, Note
from ._inputs import spell_value, write_frame
from ._result import Result

LIBC = ctypes.CDLL(None, use_errno=True)  # conda's Python has no os.memfd_create
MFD_CLOEXEC = 1
ARGUMENT_BYTES = 1 << 17  # Linux's limit for one
LEAST_MAPPED_BYTES = 1 << 20  # a mapping holds a descriptor, so small results are copied


@cache
def program() -> str:
    """The wheel's own, in a folder above this package; or else the one on PATH."""
    folder = os.path.dirname(os.path.realpath(__file__))
    while folder != "/":
        folder = os.path.dirname(folder)
        if os.path.isdir(f"{folder}/lib/weir") and os.path.isfile(f"{folder}/bin/weir"):
            return f"{folder}/bin/weir"
    return "weir"


class Files(ExitStack):
    """Files in memory that the child inherits."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptors: list[int] = []
        self.frames: dict[str, str] = {}  # the name of each, by its path

    def new(self) -> IO[bytes]:
        descriptor = LIBC.memfd_create(b"weir", MFD_CLOEXEC)
        if descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        self.descriptors.append(descriptor)
        return self.enter_context(open(descriptor, "w+b"))

    def name_frames(self, message: str) -> str:
        return re.sub(r"/proc/self/fd/\d+", lambda path: self.frames.get(path[0], path[0]), message)


def path_of(file: IO[bytes]) -> str:
    file.flush()
    return f"/proc/self/fd/{file.fileno()}"


def read(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def view_of(file: IO[bytes]) -> memoryview:
    if os.fstat(file.fileno()).st_size < LEAST_MAPPED_BYTES:
        return memoryview(read(file))
    return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def options_for(inputs: Mapping[str, object], files: Files) -> Iterator[str]:
    for name, given in inputs.items():
        if not name.isidentifier():
            raise ValueError(f"{name!r} cannot be a name")
        if (value := spell_value(given)) is not None:
            option = f"--let={name}={value}"
            if "\0" in option or len(os.fsencode(option)) >= ARGUMENT_BYTES:
                raise ValueError(
                    f"{name} is too long for a value, or has a NUL; pass it in a frame"
                )
            yield option
            continue
        file = files.new()
        files.frames[path_of(file)] = name
        if isinstance(given, Result):
            file.write(given.to_ipc())
        else:
            write_frame(name, given, file)
        yield f"--frame={name}={path_of(file)}"


def wait_for(child: "subprocess.Popen[bytes]") -> int:
    """On Ctrl-C, weir is asked to end its own children and remove its drafts. A second one kills."""
    try:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)  # wait() would linger on Ctrl-C
    except BaseException:
        child.terminate()
        child.wait()
        raise
    finally:
        child.kill()
        child.wait()
    return child.returncode


def failure_of(status: int, events: list[dict[str, Any]], printed: str) -> BaseException:
    for event in events:
        if "error" in event:
            return KeyboardInterrupt() if status == 130 else Error(**event["error"])
    if status < 0:
        return Error(f"weir was ended by a signal: {signal.strsignal(-status)}\n{printed}", status)
    return Error(printed or f"weir ended with status {status}", status)


def execute(cell: str, inputs: Mapping[str, object]) -> tuple[Result, BaseException | None]:
    """What a cell gave, up to its failure if it had one. Warnings point at the caller's caller."""
    if "\0" in cell:
        raise ValueError("a cell cannot hold a NUL")
    with Files() as files:
        script, log, rows, stderr = (files.new() for _ in range(4))
        script.write(os.fsencode(cell))
        command = [program(), *options_for(inputs, files), f"--events={log.fileno()}"]
        child = subprocess.Popen(
            [*command, "-f", path_of(script)],
            stdin=subprocess.DEVNULL,
            stdout=rows,
            stderr=stderr,
            pass_fds=files.descriptors,
        )
        status = wait_for(child)
        events = [json.loads(line) for line in read(log).split(b"\n")[:-1]]
        for error in (event["error"] for event in events if "error" in event):
            error["message"] = files.name_frames(error["message"])
        printed = read(stderr).decode(errors="replace").strip()
        result = Result(events, view_of(rows))

    notes = [event["note"] for event in events if "note" in event]
    for note in [*notes, printed] if printed else notes:
        warnings.warn(note, Note, stacklevel=3)
    return result, failure_of(status, events, printed) if status else None


def run(cell: str, /, **frames: object) -> Result:
    """Run a cell in the session of the current folder, and give the rows of its last result.

    A keyword that is given a frame is a name for this run. One that is given a single value is a
    `let`, as with `weir --let`. Notes become warnings, and a failure raises `Error`.
    """
    result, failure = execute(cell, frames)
    if failure:
        raise failure
    return result
