"""The installed tree, the tarball, the .deb and the man page."""
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from harness import AGENT, COLDTRACE, HAZARDS, TESTS, TREE, report, run
from privileges import own_namespaces

STEADY = HAZARDS / "steady"
as_packaged = pytest.mark.skipif(int(platform.libc_ver()[1].split(".")[1]) > 36,
                                 reason="packages are made on Debian 12")


def kernels_traced():
    return [process["kernels"] for process in report(".")["trace"]["processes"]]


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    if not (TREE / "CPackConfig.cmake").exists() or shutil.which("dpkg-shlibdeps") is None:
        pytest.skip("needs a build tree, and dpkg-dev")
    folder = tmp_path_factory.mktemp("packages")
    result = run("cpack", "--config", TREE / "CPackConfig.cmake", "-B", folder)
    assert result.returncode == 0, result.stderr
    return {"tarball": next(folder.glob("*.tar.gz")), "deb": next(folder.glob("*.deb"))}


@pytest.mark.parametrize("source", ["install", "tarball"])
def test_tree_works_anywhere(standin, packages, source):
    os.mkdir("here")
    made = (run("cmake", "--install", TREE, "--prefix", "here") if source == "install"
            else run("tar", "xf", packages["tarball"], "--strip-components=1", "-C", "here"))
    assert made.returncode == 0, made.stderr
    moved = Path("here").rename("some whére").resolve()
    assert (moved / "share/man/man1/coldtrace.1").exists()
    os.symlink(moved / "lib/libcoldtrace.so", "libcoldtrace.so")
    run(STEADY, env={**standin, "LD_PRELOAD": "./libcoldtrace.so"})
    run(moved / "bin/coldtrace", "record", STEADY, env=standin)
    assert kernels_traced() == [100, 100]


@as_packaged
def test_deb_gives_a_bare_preload(standin, packages):
    depends = run("dpkg-deb", "--field", packages["deb"], "Depends").stdout
    assert {entry.split()[0] for entry in depends.split(",")} == {"libc6", "libgcc-s1"}
    assert run("dpkg-deb", "--extract", packages["deb"], "root").returncode == 0
    laid_over = [*own_namespaces("--mount"), "sh", "-c",
                 'mount -t overlay -o ro,lowerdir=root/usr:/usr none /usr && exec "$@"', "sh"]
    if run(*laid_over, "true").returncode != 0:
        pytest.skip("needs an overlay file system")
    result = run(*laid_over, "env", "LD_PRELOAD=libcoldtrace.so", STEADY, env=standin)
    assert "First call" in result.stderr and kernels_traced() == [100]


@as_packaged
@pytest.mark.parametrize("binary", [AGENT, COLDTRACE])
def test_needs_only_an_old_glibc(binary):
    headers = run("objdump", "-p", binary).stdout
    assert all(re.match(r"lib(c|m|gcc_s)\.|ld-linux", name) for name in re.findall(r"NEEDED\s+(\S+)", headers))
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 34


def test_man_page_has_every_command_option_and_variable():
    page = (TESTS.parent / "docs/coldtrace.1").read_text().replace("\\-", "-")
    sections = {part.split()[0]: part for part in page.split("\n.SS ")[1:]}
    verbs = re.findall(r"^  ([a-z]+)  ", run(COLDTRACE, "--help").stdout, re.MULTILINE)
    assert sorted(verbs) == sorted(sections) and len(verbs) >= 9
    for verb in verbs:
        options = set(re.findall(r"--[a-z-]+", run(COLDTRACE, verb, "--help").stdout)) - {"--help", "--output"}
        assert options <= set(re.findall(r"--[a-z-]+", sections[verb])), verb
    assert set(re.findall(r"COLDTRACE_[A-Z_]+", (TESTS.parent / "docs/reference/environment.md").read_text())) == set(
        re.findall(r"COLDTRACE_[A-Z_]+", page))
