"""Runs `kb` in this process, on several threads at once if need be."""

import io
import threading
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout

from kb_assets.cli import main
from kb_assets_tests.project import Project, Result


class _Stream(io.TextIOBase):
    """Keeps apart what each command's thread writes."""

    encoding = "utf-8"

    def __init__(self, name, commands):
        self._name, self._commands = name, commands

    def write(self, text):
        if not isinstance(text, str):
            raise TypeError("Click tells a text stream by this.")
        if hasattr(self._commands, self._name):
            getattr(self._commands, self._name).write(text)
            if self._commands.on_wait and "Waiting for" in text:
                self._commands.on_wait()
        return len(text)


class Terminal(Project):
    def __init__(self, root):
        super().__init__(root)
        self._commands = threading.local()

    @contextmanager
    def opened(self):
        """The working folder and the streams belong to the whole process, so they are set once for all commands."""
        stdout, stderr = _Stream("stdout", self._commands), _Stream("stderr", self._commands)
        with chdir(self.root), redirect_stdout(stdout), redirect_stderr(stderr):
            yield self

    def kb(self, *arguments, on_wait=None):
        """`on_wait` is called when the command says that it waits for a lock."""
        command = self._commands
        command.stdout, command.stderr, command.on_wait = io.StringIO(), io.StringIO(), on_wait
        code = 0
        try:
            main(list(map(str, arguments)), "kb")
        except SystemExit as ended:
            code = ended.code or 0
        return Result(code, command.stdout.getvalue(), command.stderr.getvalue())
