"""Runs the command that was installed with this package."""
from __future__ import annotations

import os


class Error(RuntimeError):
    """The command has refused. The text is its own, and names the fix."""


def _path() -> str:
    # Imported here, since a traced program that only marks its steps should not wait for it.
    from importlib import metadata

    try:
        files = metadata.files("coldtrace") or []
    except metadata.PackageNotFoundError:
        files = []
    installed = (str(file.locate()) for file in files if file.parts[-2:] == ("bin", "coldtrace"))
    return next(filter(os.path.exists, installed), "coldtrace")


def run(*words: str) -> str:
    import subprocess

    try:
        result = subprocess.run([_path(), *words], capture_output=True, encoding="utf-8", errors="surrogateescape")
    except FileNotFoundError:
        raise Error("the command coldtrace is not installed; install its wheel, or put it on PATH") from None
    if result.returncode != 0:
        raise Error(result.stderr.strip().removeprefix("coldtrace: "))
    return result.stdout


def agent_path() -> str:
    """The library for LD_PRELOAD."""
    return run("--agent-path").removesuffix("\n")
