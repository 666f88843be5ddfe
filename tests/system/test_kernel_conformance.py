"""Jupyter's own checks of a kernel's messages."""

import os

import pytest
from conftest import BUILD
from notebooks import install_kernel

jupyter_kernel_test = pytest.importorskip("jupyter_kernel_test")
pytestmark = [pytest.mark.conda, pytest.mark.usefixtures("installed")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("conformance")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(BUILD), prepend=os.pathsep)
        patch.setenv("XDG_DATA_HOME", str(home))
        patch.chdir(home)
        install_kernel(patch, home)
        yield


class TestConformance(jupyter_kernel_test.KernelTests):
    kernel_name = "weir"
    language_name = "weir"
    file_extension = ".weir"
    code_stderr = "e'echo warning >&2'"
    completion_samples = [{"text": "n3 | distin", "matches": {"distinct"}}]
    complete_code_samples = ["n3 | take 1", "x1 = n3\nx1"]
    incomplete_code_samples = ["n3 +[n2", "n3 p'a", "n3 |"]
    invalid_code_samples = ["n3 ]"]
    code_generate_error = "n3 | select nothing"
    code_execute_result = [{"code": "n3", "mime": "text/html"}]
    code_display_data = [{"code": "e'sleep 1'", "mime": "text/html"}]
    code_inspect_sample = "sort"
    code_history_pattern = "n?"
    supported_history_operations = ("tail", "range", "search")


class TestWelcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "weir"
    support_iopub_welcome = True
