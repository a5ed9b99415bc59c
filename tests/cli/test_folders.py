"""A folder stands for the traces in it, and none is left out in silence."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import COLDTRACE, RECORDINGS, report, run
from profiles import loop, with_zstd, write_profile

PACKERS = {"tar": "tar cf {} {}", "tar.gz": "tar czf {} {}", "tar.zst": "tar --zstd -cf {} {}",
           "tar.xz": "tar cJf {} {}", "zip": "python3 -m zipfile -c {} {}"}


def write_rank(path, rank, spike_ms=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(write_profile(path, loop(spike_ms=spike_ms), distributedInfo={"rank": rank}))


def ranks(folder="job"):
    trace = report(folder)["trace"]
    assert trace["complete"], trace["incomplete_because"]
    return sorted(process["rank"] for process in trace["processes"])


def check():
    return run(COLDTRACE, "check", "job", "--fail-on", "spike")


def pack(kind, archive, path):
    subprocess.run(PACKERS[kind].format(archive, path).split(), check=True)


@pytest.fixture(autouse=True)
def healthy_rank(in_empty_folder):
    write_rank("job/r0.json", 0)
    assert check().returncode == 0


def test_a_rank_packed_with_zstd_is_read():
    Path("job/r1.json.zst").write_bytes(with_zstd(write_rank("r1.json", 1, spike_ms=20).read_bytes()))
    assert ranks() == [0, 1] and check().returncode == 1


def test_a_rank_in_a_subfolder_is_read():
    write_rank("job/node1/today/r1.json", 1, spike_ms=20)
    assert ranks() == [0, 1] and check().returncode == 1


def test_a_ctrace_file_is_read_under_any_name():
    shutil.copy(RECORDINGS / "demo.ctrace", "job/latest")
    assert len(report("job")["trace"]["processes"]) == 2


def test_hidden_files_are_ignored():
    Path("job/._r0.json").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X        ")
    write_rank("job/.trash/r1.json", 1, spike_ms=20)
    assert ranks() == [0] and "skipped" not in report("job")["trace"] and check().returncode == 0
    assert ranks("job/.trash") == [1]


def test_links_to_folders_are_followed_once_and_never_upward():
    write_rank("elsewhere/r1.json", 1)
    write_rank("another-job/r2.json", 2)
    Path("job/log.txt").write_text("done")
    for link, target in [("job/node1", "../elsewhere"), ("elsewhere/back", "../job"), ("job/here", "."),
                         ("job/up", ".."), ("job/knot", "knot")]:
        os.symlink(target, link)
    assert ranks() == [0, 1]
    assert [one["path"] for one in report("job")["trace"]["skipped"]] == ["job/knot", "job/log.txt", "job/up"]


def test_what_is_skipped_is_named():
    Path("job/config.json").write_text('{"batch": 8}')
    Path("job/train\033.log").write_text("[step 1] loss 2.3")
    pack("zip", "job/model.pt", "job/config.json")
    os.mkfifo("job/pipe")
    assert [one["path"] for one in report("job")["trace"]["skipped"]] == [
        "job/config.json", "job/model.pt", "job/pipe", "job/train\033.log"]
    for result in run(COLDTRACE, "report", "job"), check():
        assert result.returncode == 0 and "unpack" not in result.stdout
        assert "job/config.json, job/model.pt, job/pipe, job/train\\x1b.log" in result.stdout


def test_other_json_with_a_schema_version_is_no_process():
    Path("job/manifest.json").write_text('{"schemaVersion": 2, "layers": [{"size": 1}]}')
    assert ranks() == [0] and [one["path"] for one in report("job")["trace"]["skipped"]] == ["job/manifest.json"]


def test_many_skipped_files_take_one_line():
    for number in range(100):
        Path(f"job/{number}.log").write_text("done")
    (line,) = [line for line in run(COLDTRACE, "report", "job").stdout.splitlines() if ".log" in line]
    assert "and 92 more" in line and len(report("job")["trace"]["skipped"]) == 100


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_is_to_be_unpacked(kind):
    Path("alone").mkdir()
    pack(kind, f"alone/ranks.{kind}", "job")
    for path in f"alone/ranks.{kind}", "alone":
        result = run(COLDTRACE, "report", path)
        assert result.returncode == 2 and f"ranks.{kind}" in result.stderr and "unpack it" in result.stderr
    shutil.copy(f"alone/ranks.{kind}", "job")
    assert ranks() == [0]
    (line,) = [line for line in check().stdout.splitlines() if f"job/ranks.{kind}" in line]
    assert "unpack it" in line


@pytest.mark.parametrize("command, name, words", [
    ("xz r1.json", "r1.json.xz", "unpack it"),
    ("python3 -m zipfile -c r1.JSON.zip r1.json", "r1.JSON.zip", "unpack it"),
    ("iconv -t UTF-16 -o wide.json r1.json", "wide.json", "UTF-8"),
    ("ln -s gone r2.json", "r2.json", "does not exist")])
def test_a_rank_in_a_form_that_is_not_read_fails_the_check(command, name, words):
    write_rank("r1.json", 1)
    subprocess.run(command.split(), check=True)
    os.rename(name, f"job/{name}")
    (why,) = report("job")["trace"]["incomplete_because"]
    assert name in why and words in why and check().returncode == 1


def test_a_subfolder_that_cannot_be_listed_fails_the_check():
    write_rank("job/node1/r1.json", 1)
    Path("job/lost+found").mkdir(mode=0)
    Path("job/node1").chmod(0)
    without_rights = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    result = run(*without_rights, COLDTRACE, "report", "--json", "job")
    for folder in "job/node1", "job/lost+found":
        Path(folder).chmod(0o700)
    (why,) = json.loads(result.stdout)["trace"]["incomplete_because"]
    assert why.startswith("job/node1 cannot be listed")


@pytest.mark.parametrize("output", ["job/node1/r1.json", "elsewhere/r2.json.zst", "job/latest"])
def test_no_trace_below_a_folder_is_overwritten(output):
    write_rank("job/node1/r1.json", 1)
    Path("elsewhere/r2.json.zst").write_bytes(with_zstd(write_rank("elsewhere/r2.json", 2).read_bytes()))
    os.symlink("../elsewhere", "job/node2")
    shutil.copy(RECORDINGS / "demo.ctrace", "job/latest")
    before = Path(output).read_bytes()
    result = run(COLDTRACE, "view", "job", "--no-open", "-o", output, "--force")
    assert result.returncode == 2 and "one of the traces" in result.stderr and Path(output).read_bytes() == before
