"""The manual matches the code, its links resolve, and its Python examples run."""

import re

import pytest

from . import patch_docs
from .support import ROOT, download_tokenizer, run_script

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_patches_page_matches_declarations():
    committed_page = patch_docs.OUTPUT_PATH.read_text(encoding="utf-8")
    assert committed_page == patch_docs.render_page(), "run `python -m tests.patch_docs`"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8"))
    for relative_path, anchor in links:
        linked_path = page.parent / relative_path if relative_path else page
        assert linked_path.exists(), relative_path
        assert not anchor or anchor in get_anchors(linked_path), f"{relative_path}#{anchor}"


@pytest.mark.slow
@pytest.mark.integration
@pytest.mark.parametrize("code", EXAMPLES)
def test_example_prints_documented_output(code, tmp_path):
    local_code = code.replace("FacebookAI/xlm-roberta-base", download_tokenizer("xlmr"))
    process = run_script(local_code, cwd=tmp_path)
    for expected_line in re.findall(r"^# (.*)", code, re.MULTILINE):
        assert expected_line in process.stdout
