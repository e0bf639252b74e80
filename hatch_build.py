"""Bundles web/ into the package with Deno, so that no install needs Node.

`python hatch_build.py` does the same in a checkout. Nothing happens if the page is up to date.
"""

import gzip
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent
WEB = ROOT / "web"
STATIC = ROOT / "src" / "onward" / "server" / "static"
MANIFEST = "manifest.json"
# Modules that load on demand, but that an address is known to need.
SCREENS = ("home", "handoff")

_STATIC_IMPORT = re.compile(r'(?:from|import)\s*"\./([\w.-]+\.js)"')


def sources_hash() -> str:
    sources = [Path(__file__), *WEB.glob("deno.*"), *WEB.glob("src/**/*.*")]
    digest = hashlib.sha256()
    for path in sorted([*sources, *ROOT.glob("spec/*.json"), *ROOT.glob("spec/*/*.ts")]):
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def build_page() -> None:
    """The manifest is replaced last, so a failed build leaves the page that was there."""
    stamp = sources_hash()
    manifest = STATIC / MANIFEST
    if manifest.exists() and json.loads(manifest.read_bytes())["sources"] == stamp:
        return
    STATIC.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=STATIC) as scratch:
        out = Path(scratch)
        _bundle(out, "--code-splitting", "src/main.tsx")
        _bundle(out, "src/style.css")
        shutil.copy(WEB / "src" / "icon.svg", out)
        script, style, icon = (_hashed(out / name) for name in ("main.js", "style.css", "icon.svg"))
        files = sorted(path.name for path in out.iterdir())
        preload = sorted(_imports(out, script))
        screens = {name: _screen(out, name, preload) for name in SCREENS}
        for name in files:
            (out / f"{name}.gz").write_bytes(gzip.compress((out / name).read_bytes(), mtime=0))
            (out / f"{name}.gz").replace(STATIC / f"{name}.gz")
        names = {"script": script, "style": style, "icon": icon, "preload": preload, "files": files}
        built = {"sources": stamp, **names, "screens": screens}
        (out / MANIFEST).write_text(json.dumps(built, indent=2))
        (out / MANIFEST).replace(manifest)
    for path in STATIC.glob("*.gz"):
        if path.stem not in files:
            path.unlink(missing_ok=True)


def _bundle(out: Path, *arguments: str) -> None:
    # From the package's record: its own finder misses the folder where pip puts build requirements.
    [deno] = (each for each in metadata.files("deno") or () if each.name in ("deno", "deno.exe"))
    flags = ["--quiet", "--frozen-lockfile", "--minify", "--platform=browser", f"--outdir={out}"]
    subprocess.run(
        [deno.locate(), "bundle", *flags, *arguments],
        cwd=WEB,
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"},
        check=True,
    )


def _hashed(path: Path) -> str:
    """A name that changes with the content can be cached for ever."""
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:10]
    return path.rename(path.with_stem(f"{path.stem}-{digest}")).name


def _imports(folder: Path, name: str) -> set[str]:
    direct = set(_STATIC_IMPORT.findall((folder / name).read_text(encoding="utf-8")))
    return direct.union(*(_imports(folder, each) for each in direct))


def _screen(folder: Path, name: str, loaded: list[str]) -> list[str]:
    [entry] = (path.name for path in folder.glob(f"{name}-????????.js"))
    return sorted({entry, *_imports(folder, entry)}.difference(loaded))


class PageHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        try:
            build_page()
        except subprocess.CalledProcessError:
            if version != "editable":
                raise
            # Work on the Python side goes on without the page; a release never does.
            self.app.display_warning("The page was not built. Run: python hatch_build.py")
        build_data["artifacts"].append(f"/{STATIC.relative_to(ROOT).as_posix()}/*.*")


if __name__ == "__main__":
    build_page()
