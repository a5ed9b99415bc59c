"""A SYCL program over OpenCL. It needs DPC++ on PATH, as conda-forge's dpcpp_linux-64 has it."""
import shutil
from pathlib import Path

import pytest

from harness import COLDTRACE, TESTS, measurements, report, run
from profiles import loop, write_profile


def test_first_launch_has_the_users_line_and_the_kernels_name():
    compiler = shutil.which("icpx")
    if compiler is None:
        pytest.skip("needs DPC++")
    source = TESTS / "opencl/sycl/first_launch.cc"
    built = run(compiler, "-fsycl", "-g", "-O2", source, "-o", "program")
    assert built.returncode == 0, built.stderr
    env = {"LD_LIBRARY_PATH": str(Path(compiler).parents[1] / "lib")}
    result = run(COLDTRACE, "record", "--", "./program", env=env)
    own = measurements(result.stdout)
    findings = [one for one in report(".")["findings"] if one["kind"] == "first-call"]
    (build,) = [one for one in findings if one["causes"][0]["cause"] == "host-compile"]
    assert (build["kernel"], build["site"]["line"]) == ("Blur", own["line"])
    assert build["lost_ms"] == pytest.approx(own["first_ms"], rel=0.1)
    assert {one["site"]["file"] for one in findings if "site" in one} == {str(source)}


@pytest.mark.parametrize("mangled, name", [
    ("_ZTS4Blur", "Blur"), ("_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI4BlurEE", "Blur"),
    ("_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE_", "main::{lambda(sycl::id<1>)#1}")])
def test_kernel_names_are_readable(mangled, name):
    assert report(write_profile("profile", loop(kernel=mangled)))["steps"][0]["kernels"][0]["kernel"] == name
