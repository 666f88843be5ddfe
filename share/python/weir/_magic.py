"""The `%%weir` magic of IPython."""

import shlex
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class, needs_local_scope, no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser
from IPython.display import display

from ._run import execute

parser = MagicArgumentParser(prog="%%weir")
parser.add_argument("variable", nargs="?")
parser.add_argument("--let", action="append", default=[], metavar="NAME[=EXPRESSION]")


@magics_class
class WeirMagics(Magics):
    shell: InteractiveShell

    @no_var_expand  # which would paste a variable's text into the line
    @needs_local_scope
    @cell_magic
    def weir(self, line: str, cell: str, local_ns: dict[str, Any]) -> None:
        """%%weir [VARIABLE] [--let NAME[=EXPRESSION]]...

        Run a cell of weir and show what it gives. With VARIABLE, also keep the result there.
        --let passes the Python variable NAME, or the value of a Python expression, under that name:
        a frame as rows, and a single value as a let.
        """
        arguments = parser.parse_args(shlex.split(line))
        if arguments.variable and not arguments.variable.isidentifier():
            raise UsageError(
                f"{arguments.variable} cannot be a variable; to pass a value, use --let"
            )
        inputs = {}
        for given in arguments.let:
            name, _, expression = given.partition("=")
            inputs[name] = eval(expression or name, self.shell.user_global_ns, local_ns)

        result, failure = execute(cell.rstrip(), inputs)
        for bundle in result.displays:
            display(bundle, raw=True)
        if failure:
            raise failure
        if arguments.variable:
            self.shell.user_ns[arguments.variable] = result
