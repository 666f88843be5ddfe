"""Copies the libraries that some programs load, and their licences, under a prefix."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "spark"))

from bundle import find_libraries  # noqa: E402

# These must match the system's loader.
GLIBC = re.compile(r"loader|lib/(ld-.*|lib(c|m|dl|rt|pthread|resolv|util)\.so\.\d+)")


def package_of(library: Path) -> str:
    """dpkg may know a file under /lib or under /usr/lib, which are one folder."""
    real = library.resolve()
    command = ["dpkg-query", "--search", f"*/{real.parent.name}/{real.name}"]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout.split(":")[0]


def copy_licences(libraries: list[Path], folder: Path) -> None:
    """Debian's notices refer to its folder of common licences for their whole texts."""
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses", dirs_exist_ok=True)
    for package in set(map(package_of, libraries)):
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / f"copyright-{package}")


def main(prefix: Path, programs: list[Path]) -> None:
    found = {place: path for each in programs for place, path in find_libraries(each).items()}
    libraries = [Path(path) for place, path in found.items() if not GLIBC.fullmatch(place)]
    (prefix / "lib/weir").mkdir(parents=True, exist_ok=True)
    for library in libraries:
        shutil.copyfile(library, prefix / "lib/weir" / library.name)
    if shutil.which("dpkg-query"):
        copy_licences(libraries, prefix / "share/doc/weir")
    else:
        print("With no dpkg, the wheel lacks its libraries' licences: do not pass it on.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(program) for program in sys.argv[2:]])
