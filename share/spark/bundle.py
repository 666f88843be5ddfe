"""Packs weir for workers that have nothing of it: the program, its libraries and its preludes."""

import re
import subprocess
import tarfile
from pathlib import Path

LIBRARY_NAME = re.compile(rb"(?<=\0)lib[\w+-]+\.so\.[\d.]+(?=\0)")


def find_libraries(program: Path) -> dict[str, str]:
    """By their places in the bundle. The program holds the names of those that it loads later."""
    names = b" ".join(set(LIBRARY_NAME.findall(program.read_bytes()))).decode()
    variables = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": names}
    listing = subprocess.run([program], env=variables, capture_output=True, check=True, text=True)
    found = re.findall(r"^\t(?:(\S+) => )?(/.*) \(0x", listing.stdout, re.MULTILINE)
    return {f"lib/{name}" if name else "loader": path for name, path in found}


def members_of_weir(program: Path, share: Path) -> dict[str, str]:
    own = {"weir": share / "spark/launch", "program": program, "share/preludes": share / "preludes"}
    return {place: str(path) for place, path in own.items()} | find_libraries(program)


def pack(members: dict[str, str], path: Path) -> Path:
    with tarfile.open(path, "w", dereference=True) as archive:
        for place, source in members.items():
            archive.add(source, place)
    return path
