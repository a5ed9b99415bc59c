"""Packages for slow_start.py: one that is slow to import without bytecode, and a compiler with Triton's cache."""
from pathlib import Path

COMPILER = """
import os, time
from . import code_generator

def compile():
    folder = os.environ.get("TRITON_CACHE_DIR") or os.path.expanduser("~/.triton/cache")
    time.sleep(0.05)
    if not os.path.exists(f"{folder}/kernel"):
        code_generator.generate()
        os.makedirs(folder, exist_ok=True)
        open(f"{folder}/kernel", "w").close()
"""


def install(folder=Path()):
    """Returns the variables with which the program finds them, with no bytecode and a home of its own."""
    packages = folder.resolve() / "site-packages"
    files = {
        "heavy/__init__.py": "from . import functions\n"
                             "from triton.compiler.compiler import compile as compile_kernel\n",
        "heavy/functions.py": "".join(f"def f{n}(a, b):\n    return [a * {n} + b for _ in range(a)]\n"
                                      for n in range(15000)),
        "triton/__init__.py": "", "triton/compiler/__init__.py": "", "triton/compiler/compiler.py": COMPILER,
        "triton/compiler/code_generator.py": "import time\ndef generate():\n    time.sleep(1)\n"}
    for name, text in files.items():
        (packages / name).parent.mkdir(parents=True, exist_ok=True)
        (packages / name).write_text(text)
    (folder / "home").mkdir()
    return {"PYTHONPATH": str(packages), "PYTHONDONTWRITEBYTECODE": "1", "HOME": str(folder.resolve() / "home"),
            "TMPDIR": str(folder.resolve() / "home")}
