"""What would go wrong on Windows, as far as it shows elsewhere. CI also type-checks for win32."""

import os
import re
import sys
from types import SimpleNamespace

import pytest

from onward import programs
from onward.cli.main import main
from tests.support import ROOT, Home

NOTE = "# Café\r\n\r\nПривет, 世界 🙂\r\n"
# Every stream and file that names no encoding is then Western, or an error.
WESTERN = {
    "PYTHONIOENCODING": "cp1252",
    "PYTHONUTF8": "0",
    "PYTHONWARNDEFAULTENCODING": "1",
    "PYTHONWARNINGS": "error::EncodingWarning",
}


@pytest.mark.slow
def test_text_does_not_depend_on_the_systems_encoding(tmp_path):
    home = Home(tmp_path / "hôme", HOME=tmp_path, **WESTERN)
    link = home.save(NOTE)
    assert home.run("read", link, "--section", "markdown").stdout == NOTE
    home.run("export", link, "--output=~/out.md")
    assert "Привет, 世界 🙂" in (tmp_path / "out.md").read_text("utf-8")
    assert home.run("get", home.json("put", "-", input=NOTE)["code"]).stdout == NOTE
    # PowerShell puts a byte order mark before what it pipes.
    briefed = home.run("resume", "-", "--with=claude", "--dry-run", input=f"\ufeff{link}\r\n")
    assert "世界" in briefed.stdout


def test_arguments_arrive_as_typed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setenv("PRIVATE", "not for others")
    monkeypatch.setattr(sys, "argv", ["onward", "save", str(tmp_path / "$PRIVATE")])
    with pytest.raises(SystemExit):
        main()
    assert "$PRIVATE: No such file" in capsys.readouterr().err


@pytest.mark.parametrize(("platform", "file"), [("linux", "git"), ("win32", "git.CMD")])
def test_a_program_never_comes_from_the_working_folder(tmp_path, monkeypatch, platform, file):
    for folder in ("checkout", "installed"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / file).touch(0o755)
    monkeypatch.chdir(tmp_path / "checkout")
    monkeypatch.setattr(programs, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setenv("PATHEXT", ".EXE;.CMD")
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", str(tmp_path / "installed")]))
    assert programs.on_path("git") == str(tmp_path / "installed" / file)
    assert programs.on_path("claude") is None


def test_one_place_decides_what_is_a_terminal():
    """On Windows `isatty` is true of NUL, and the gate lets a person through."""
    source = ROOT / "src" / "onward"
    asking = {
        path.relative_to(source).as_posix()
        for path in source.rglob("*.py")
        if re.search(r"\bisatty\(", path.read_text("utf-8"))
    }
    assert asking == {"cli/terminal.py", "server/logs.py"}
