"""weir as a stranger gets it: from its packages, and from a clone that is then deleted."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from conftest import BUILD, ROOT
from jobs import wait_until


def run(*words, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def check_installation(prefix, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"].replace(str(BUILD), str(prefix / "bin")))
    monkeypatch.setenv("JUPYTER_PATH", str(prefix / "share/jupyter"))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(prefix / "runtime"))
    shutil.copytree(prefix / "share/weir/examples", "examples")
    monkeypatch.chdir("examples")

    assert str(prefix) in run("weir", "1pr grep /preludes/, $0, values %INC")
    assert (
        run("weir", "n3", "pr a * a", "mapreduce", "[fA]", "[c]", "--reducers", "2", "count")
        == "3\n"
    )

    terminal = ["tmux", "-S", "tmux", "-f", "/dev/null"]
    run(*terminal, "new-session", "-d", "weir")
    try:
        wait_until(lambda: "weir>" in run(*terminal, "capture-pane", "-p"))
        run(*terminal, "send-keys", "open sales.csv | count", "Enter")
        wait_until(lambda: "2000" in run(*terminal, "capture-pane", "-p"))
    finally:
        run(*terminal, "kill-server")

    run(sys.executable, "-m", "nbconvert", "--to=notebook", "--execute", "--inplace", "tour.ipynb")
    assert "image/svg+xml" in str(nbformat.read("tour.ipynb", 4))
    assert "EXIT STATUS" in run("man", "-l", prefix / "share/man/man1/weir.1")
    run("weir", "--install-kernel", "--prefix", "venv")
    for place in (prefix, Path("venv")):
        extension = place / "share/jupyter/labextensions/weir"
        assert sorted(os.listdir(extension)) == ["package.json", "static"]
        assert set(os.listdir(extension / "static")) == set(os.listdir(ROOT / "kernel/lab/static"))
    assert (prefix / "share/doc/weir/tutorial.md").exists()


def test_the_packages_hold_a_whole_weir(folder, monkeypatch):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "made")
    package, tarball = next(folder.glob("made/*.deb")), next(folder.glob("made/*.tar.gz"))
    needs = run("dpkg-deb", "--field", package, "Depends")
    assert all(library in needs for library in ("libzmq", "libisal"))
    run("dpkg-deb", "--extract", package, "root")
    for linked_in in ("brotli", "bsd", "edit", "ncurses", "pcre2", "zstd"):
        assert Path(f"root/usr/share/doc/weir/copyright-{linked_in}").exists()
    files = {
        str(path.relative_to("root/usr")) for path in Path("root/usr").rglob("*") if path.is_file()
    }
    assert files == {
        name.split("/", 1)[1] for name in run("tar", "tf", tarball).splitlines() if name[-1] != "/"
    }
    check_installation(folder / "root/usr", monkeypatch)


def add_the_examples_of_the_manual(source):
    """Each is one new file and one line of a table, as the page says."""
    page = (source / "share/doc/extending.md").read_text()
    pattern = r"^`(core/\S+\.c)`.*? Add `(.*?)` to `(.*?)`.*?```c\n(.*?)```"
    for path, line, table, code in re.findall(pattern, page, re.DOTALL | re.MULTILINE):
        (source / path).write_text(code)
        with (source / table).open("a") as lines:
            print(line, file=lines)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="the source is not a git repository")
def test_a_clone_builds_with_clang_and_is_not_needed_afterwards(folder, monkeypatch):
    run("git", "clone", "--quiet", f"file://{ROOT}", "source")
    add_the_examples_of_the_manual(Path("source"))
    options = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_BUILD_TYPE=None", "-DWEIR_WERROR=ON"]
    run("cmake", "-S", "source", "-B", "source/build", *options)
    run("cmake", "--build", "source/build", "--parallel", str(os.cpu_count()))
    run("cmake", "--install", "source/build", "--prefix", folder / "prefix")
    shutil.rmtree("source")
    check_installation(folder / "prefix", monkeypatch)
    assert run("weir", "-c", "n11 | skip 8 | short 1") == "9\n"
    assert "at most N bytes" in run("weir", "help", "short")
    spell = "open squares:// | reduce n = sum(byte_count(square)), total = sum(square)"
    assert run("weir", "-c", spell) == "n\ttotal\n16\t285\n"


COMPLETIONS = ROOT / "share/completions"
ASK = {
    "bash": f". {COMPLETIONS}/weir.bash; COMP_WORDS=(weir open a.csv select ci); COMP_CWORD=4; "
    '_weir; echo "${COMPREPLY[@]}"',
    "zsh": "compadd() { echo ${@[3,-1]} }; words=(weir open a.csv select ci); CURRENT=5; "
    f". {COMPLETIONS}/_weir",
    "fish": f"source {COMPLETIONS}/weir.fish; complete -C 'weir open a.csv select ci'",
}


@pytest.mark.parametrize("shell", ASK)
def test_a_shell_completes_a_column(shell, folder, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    Path("a.csv").write_text("city,n\nOslo,1\n")
    assert "city" in run(shell, "-c", ASK[shell]).split()
