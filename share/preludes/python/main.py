"""Runs the code of one Python stage. ../README.md describes the arguments."""

from __future__ import annotations

import ast
import builtins
import io
import itertools
import os
import re
import sys

TYPE_CHECKING = False  # importing typing would take a third of the start-up time
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Names = dict[str, Any]

FIELDS = "abcdefghijkl"
BLOCK_BYTES = 65536
IDLE_RUNS = 1000
SETUP = "if __setup__:"
SHORT_ROW = 32
REFLECTION = {"eval", "exec", "globals", "vars"}  # code with these may read any name
TEMPLATES = ["\t".join(["%s"] * count) for count in range(SHORT_ROW)]
STEPS = {
    "map": "if (value := row()) is not None: show(value)",
    "filter": 'if row(): write(text + "\\n")',
    "predicate": 'write("1" if row() else "0")',
}


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 come out again as they went in."""
    return data.decode(errors="surrogateescape")


def reopen(descriptor: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(
        open(descriptor, "wb", BLOCK_BYTES, closefd=False),
        encoding="utf-8",
        errors="surrogateescape",
    )


def read_blocks(output: io.TextIOWrapper) -> Iterator[list[str]]:
    """What was printed leaves before each read, so rows from a slow source pass on at once."""
    pieces: list[bytes] = []
    while block := os.read(0, BLOCK_BYTES):
        whole, newline, rest = block.rpartition(b"\n")
        if newline:
            yield decode(b"".join([*pieces, whole])).split("\n")
            pieces.clear()
            output.flush()
        pieces.append(rest)
    if any(pieces):
        yield [decode(b"".join(pieces))]


def read_lines(output: io.TextIOWrapper) -> Iterator[str]:
    return itertools.chain.from_iterable(read_blocks(output))


def mend_indentation(code: str) -> str:
    """The first line follows a quote, so the others may be indented to line up with it."""
    first, *rest = code.strip().split("\n")
    margin = min((len(line) - len(line.lstrip()) for line in rest if line.strip()), default=0)
    as_written = "\n".join([first, *rest])
    try:
        ast.parse(as_written)
    except IndentationError:
        return "\n".join([first, *(line[margin:] for line in rest)])
    except SyntaxError:
        pass
    return as_written


def parse(code: str, name: str = "code") -> ast.Module:
    return ast.parse(mend_indentation(code), name)


def execute(statements: list[ast.stmt], names: Names, name: str = "code") -> None:
    exec(compile(ast.fix_missing_locations(ast.Module(statements, [])), name, "exec"), names)


class Stage:
    """The code's `self`, which keeps what it is given from row to row."""

    def __init__(self) -> None:
        self.first = True
        self.end_fns: list[Callable[[], object]] = []

    def is_first(self) -> bool:
        was_first, self.first = self.first, False
        return was_first

    def on_end(self, function: Callable[[], object]) -> None:
        self.end_fns.append(function)


def bound_names(statements: list[ast.stmt]) -> list[str]:
    """The variables that these statements would make local to a function."""
    function = ast.parse("def probe(): pass")
    assert isinstance(function.body[0], ast.FunctionDef)
    function.body[0].body = statements
    names: Names = {}
    execute(function.body, names)
    return [*names["probe"].__code__.co_varnames, *names["probe"].__code__.co_cellvars]


def compile_row(code: str, names: Names) -> Callable[[], object]:
    """A lone expression is returned. A leading `^:` block runs once, and its variables last."""
    body = parse(re.sub(r"\A\s*\^:", SETUP, code)).body
    head: list[ast.stmt] = []
    if code.lstrip().startswith("^:") and isinstance(setup := body.pop(0), ast.If):
        names["__setup__"] = True
        lasting = ", ".join(["__setup__", *bound_names(setup.body)])
        setup.body += ast.parse("__setup__ = False").body
        head = [*ast.parse(f"global {lasting}").body, setup]
    elif len(body) == 1 and isinstance(body[0], ast.Expr):
        body = [ast.copy_location(ast.Return(body[0].value), body[0])]
    function = ast.parse("def row(): pass").body
    assert isinstance(function[0], ast.FunctionDef)
    function[0].body = head + body or function[0].body
    execute(function, names)
    row: Callable[[], object] = names.pop("row")
    return row


def compile_loop(words: set[str], step: str, names: Names) -> Callable[..., None]:
    """A function that makes each line the current row, for a step. It sets what the code names."""
    values = {"_": "text", "line": "line + 1", "F": 'text.split("\\t")', "FM": "len(F) - 1"}
    for index, letter in enumerate(FIELDS):
        values[letter] = f"F[{index}] if len(F) > {index} else None"
    used = [name for name in values if name in words or name == "F"]
    steps = "".join(f"\n  {name} = {values[name]}" for name in used)
    head = f"def loop(lines, row=None, write=None, show=None):\n global {', '.join(used)}"
    names.setdefault("line", 0)
    exec(compile(f"{head}\n for text in lines:{steps}\n  {step}", __file__, "exec"), names)
    loop: Callable[..., None] = names.pop("loop")
    return loop


def r(*values: object) -> None:
    count = len(values)
    row = TEMPLATES[count] % values if count < SHORT_ROW else "\t".join(map(str, values))
    sys.stdout.write(row.replace("\n", "") + "\n")


def run_rows(mode: str, row: Callable[[], object], words: set[str], names: Names) -> None:
    sys.stdin.close()  # it would skip the rows that are in the loop's buffer
    output = sys.stdout = reopen(1)
    if mode == "predicate":
        output = reopen(os.dup(1))
        os.dup2(2, 1)
    lines, load, write = read_lines(output), compile_loop(words, "pass", names), output.write

    def rl() -> str | None:
        if mode == "predicate":
            raise RuntimeError("this stage takes one row at a time, and cannot read ahead")
        text = next(lines, None)
        load([text or ""])
        return text

    def show(value: object) -> None:
        if isinstance(value, list):
            r(*value)
        else:
            write(f"{value!s}\n")

    names["rl"] = rl
    compile_loop(words, STEPS[mode], names)(lines, row, write, show)
    output.flush()


class CountingInput(io.RawIOBase):
    """Standard input with a position, which a pipe lacks."""

    offset = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.offset

    def readinto(self, buffer: Any) -> int:
        sys.stdout.flush()
        size = os.readv(0, [buffer])
        self.offset += size
        return size


def run_binary(row: Callable[[], object]) -> None:
    """The code runs until the input is used up, so one that stops reading would run for ever."""
    source = io.BufferedReader(CountingInput(), BLOCK_BYTES)
    sys.stdin = io.TextIOWrapper(source)
    offset, idle = 0, 0
    while source.peek(1):
        row()
        idle = idle + 1 if source.tell() == offset else 0
        offset = source.tell()
        if idle == IDLE_RUNS:
            raise RuntimeError(f"the code reads nothing from sys.stdin.buffer at byte {offset}")


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read())


def run(mode: str, code: str, arguments: list[str]) -> None:
    names: Names = {"__name__": "__main__", "os": os, "re": re, "sys": sys, "r": r, "self": Stage()}
    stage, settings, sources, closures = names["self"], {}, [code], set()
    if mode == "matrix":
        import matrix

        exec("from numpy import *; import numpy, numpy as np", names)
    sys.path[0] = ""
    for kind, name, value in (argument.split(":", 2) for argument in arguments):
        if kind == "set":
            settings[name] = value
        elif kind == "library":
            sources.append(read_text(value))
        elif kind != "name" or not (name in names or hasattr(builtins, name)):
            names[name] = f"file://{value}" if kind == "file" else read_text(value)
            closures.add(name)
    for library in sources[1:]:
        execute(parse(library, "library").body, names, "library")

    if mode == "indent":
        print(mend_indentation(code))
    elif mode == "matrix":
        program = compile(parse(code), "code", "exec")
        sys.stdout = reopen(1)
        matrix.run(program, int(settings["keys"]), read_lines(sys.stdout), names)
    elif mode == "binary":
        run_binary(compile_row(code, names))
    else:
        words = set(re.findall(r"\w+", "\n".join(sources)))
        if words & REFLECTION:
            words |= {*FIELDS, "_", "line", "FM"}
        words -= closures | {name for name, value in names.items() if callable(value)}
        run_rows(mode, compile_row(code, names), words, names)
    for function in stage.end_fns:
        function()


def report(error: Exception) -> None:
    """Prints the error as Python does, without the frames of the prelude."""
    import traceback

    here = (os.path.dirname(__file__), os.path.dirname(os.path.realpath(__file__)))
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if not frame.filename.startswith(here)]
    lines = traceback.format_exception_only(type(error), error)
    text = "".join(lines if isinstance(error, SyntaxError) else lines + frames.format())
    sys.stderr.writelines(f"\x01{line}\n" for line in text.splitlines())


if __name__ == "__main__":
    try:
        run(sys.argv[1], sys.argv[2], sys.argv[3:])
    except Exception as failure:
        report(failure)
        sys.exit(1)
