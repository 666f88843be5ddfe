"""What weir has to say beside its rows."""


class Note(UserWarning):
    """A remark on the data or the session, or what a program in the spell printed as an error."""


class Error(Exception):
    """A cell has failed. As a string, this is all that the command line would print."""

    def __init__(
        self,
        message: str,
        status: int = 1,
        hint: str = "",
        line: str = "",
        caret: str = "",
        line_number: int = 0,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status  # 2 for a bad spell, 1 for a run that failed, -N for signal N
        self.hint = hint
        self.line = line
        self.caret = caret
        self.line_number = line_number  # from 1, where the cell has several lines

    def __str__(self) -> str:
        lines = [f"line {self.line_number}: {self.message}" if self.line_number else self.message]
        if self.line:
            lines += [f"  {self.line}", f"  {self.caret}"]
        if self.hint:
            lines.append(self.hint)
        return "\n".join(lines)

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, whose frames would all be this package's."""
        return f"weir.Error: {self}".splitlines()
