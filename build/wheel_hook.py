"""Builds libpaimonidx into the wheel, so that `pip install .` needs only Go and a C compiler."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

IS_MACOS = sys.platform == "darwin"
LIBRARY = "libpaimonidx.dylib" if IS_MACOS else "libpaimonidx.so"
GLIBC_PARTS = re.compile(r"lib(c|m|dl|rt|pthread|resolv)\.so\.\d|ld-linux.*")
OLDEST_GLIBC = 17
OLDEST_MACOS = "12.0"  # that Go supports


def macos_tag(target: str) -> str:
    """Python may be built for both kinds of Mac and an older system, but the library is not."""
    arch = subprocess.check_output(["go", "env", "GOARCH"], text=True).strip()
    major, _, minor = target.partition(".")
    # A tag has no minor version, so 12.3 is safe only from 13 on.
    return f"macosx_{int(major) + bool(minor.strip('0.'))}_0_{'x86_64' if arch == 'amd64' else arch}"


def linux_tag(library: Path) -> str:
    """Claims manylinux only if the library needs glibc alone, and then names the newest version that it asks for."""
    native = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    if shutil.which("readelf") is None:
        return native
    command = ["readelf", "--wide", "--dynamic", "--version-info", str(library)]
    elf = subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", elf)
    versions = [re.match(r"GLIBC_2\.(\d+)", name) for name in re.findall(r"Name: (\S+) +Flags", elf)]
    if not (versions and all(versions) and all(map(GLIBC_PARTS.fullmatch, needed))):
        return native
    newest = max(OLDEST_GLIBC, *(int(version[1]) for version in versions if version))
    return native.replace("linux", f"manylinux_2_{newest}", 1)


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building paimonidx from source needs Go (https://go.dev/dl) and a C compiler")
        root = Path(self.root)
        self._work = tempfile.TemporaryDirectory()
        # An editable install runs from the checkout, and looks for the library where `make lib` puts it.
        editable = version == "editable"
        library = (root / "build/out/lib" if editable else Path(self._work.name)) / LIBRARY
        environment = {**os.environ, "CGO_ENABLED": "1"}
        if IS_MACOS:
            targets = (OLDEST_MACOS, os.environ.get("MACOSX_DEPLOYMENT_TARGET") or OLDEST_MACOS)
            target = max(targets, key=lambda text: [int(part) for part in text.split(".")])
            environment["MACOSX_DEPLOYMENT_TARGET"] = target
            exports = root / "build/exports_darwin.txt"
            linker = f"'-Wl,-exported_symbols_list,{exports}' -Wl,-install_name,@rpath/{LIBRARY}"
        else:
            linker = f"'-Wl,--version-script={root / 'build/exports.map'}' -Wl,-soname,{LIBRARY}"
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", f'-ldflags=-s -w -extldflags "{linker}"']
        subprocess.run(["go", "build", *flags, "-o", library, "./capi"], cwd=root, env=environment, check=True)
        if editable:
            return
        # The library is loaded through ctypes, so one wheel serves every Python version.
        build_data["tag"] = f"py3-none-{macos_tag(target) if IS_MACOS else linux_tag(library)}"
        build_data["pure_python"] = False
        build_data["force_include"][str(library)] = f"paimonidx/{LIBRARY}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._work.cleanup()
