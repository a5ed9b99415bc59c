"""The manual says what the product does."""
import re

import pytest

import reference_pages
from harness import COLDTRACE, RECORDINGS, TESTS, run

ROOT = TESTS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md")), *TESTS.glob("*/README.md")]
EXAMPLES = re.findall(r"\(`([\w.-]+)`\):\n\n```\n(.*?)```", (ROOT / "docs/reference/examples.md").read_text(),
                      re.DOTALL)
DEMO = re.search(r"```\n(coldtrace-demo .*?)```", PAGES[0].read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("name, excerpt", [("demo", DEMO), *EXAMPLES], ids=lambda text: text.split()[0])
def test_example_is_what_report_prints(name, excerpt):
    folders = RECORDINGS, *(TESTS / folder / "recordings" for folder in ("real", "fixes", "steady", "jobs"))
    path = next(path for folder in folders for path in folder.glob(f"{name}.ctrace"))
    flags = ["--request", "request"] if excerpt.startswith("The slowest requests") else []
    printed = run(COLDTRACE, "report", "--all", path, *flags).stdout.splitlines()
    assert [line for line in excerpt.splitlines() if line not in printed] == []


def test_every_cause_has_an_example_or_is_said_to_lack_one():
    table = (ROOT / "collector/analysis/model/cause.h").read_text()
    names = re.search(r'"driver-init".*?"unknown"', table, re.DOTALL)[0]
    page = (ROOT / "docs/reference/examples.md").read_text()
    assert [cause for cause in re.findall(r'"(.+?)"', names) if f"`{cause}`" not in page] == []
    assert len(EXAMPLES) == page.count("\n### ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_each_promise_names_a_test_that_exists():
    sources = "".join(path.read_text() for path in TESTS.glob("*/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/development/testing.md").read_text())
    assert named and [name for name in named if f"def {name}(" not in sources] == []


def test_generated_pages_are_current():
    """If they are not, run scripts/reference."""
    for path, page in reference_pages.pages(COLDTRACE).items():
        assert path.read_text() == page


def test_every_threshold_is_listed():
    names = re.findall(r"constexpr .* (k\w+) =", (ROOT / "collector/analysis/policy.h").read_text())
    assert names and re.findall(r"`(k[A-Z]\w+)`", reference_pages.thresholds_page()) == names
