"""The `accgap` command in the test's own process, which spares it a start of Python for each call."""

import io
import json
import signal
import sys
from dataclasses import dataclass

import pytest

from accgap.cli.main import main
from accgap.cli.terminal import output


@dataclass
class Printed:
    out: str
    err: str

    @property
    def words(self):
        return " ".join(self.out.split())


class Keyboard(io.TextIOWrapper):
    def isatty(self):
        return True


class Shell:
    def __init__(self, monkeypatch, capsys, folder, **variables):
        self._monkeypatch, self._capsys = monkeypatch, capsys
        monkeypatch.chdir(folder)
        monkeypatch.setattr(output, "_width", 200)
        self.export(**{"ACCGAP_HOME": folder / "home", "ACCGAP_URL": "", "ACCGAP_TOKEN": "", **variables})

    def export(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def __call__(self, *arguments, status=0, piped=b"", typed=None):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(signal, "signal", lambda *_: None)
            patch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
            patch.setattr(
                sys, "stdin", Keyboard(io.BytesIO(typed)) if typed else io.TextIOWrapper(io.BytesIO(piped))
            )
            patch.setattr(sys, "argv", ["accgap", *map(str, arguments)])
            with pytest.raises(SystemExit) as ending:
                main()
        printed = Printed(*self._capsys.readouterr())
        assert ending.value.code == status, printed
        return printed

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).out)
