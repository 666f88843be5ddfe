"""Runs weir from Python, and takes its rows as Arrow.

>>> import weir
>>> weir.run("open sales.csv | where qty > least", least=10).to_pandas()
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._errors import Error, Note
from ._result import Result
from ._run import run

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = ["Error", "Note", "Result", "run"]


def load_ipython_extension(shell: InteractiveShell) -> None:
    """`%load_ext weir` calls this."""
    from ._magic import WeirMagics

    shell.register_magics(WeirMagics)
