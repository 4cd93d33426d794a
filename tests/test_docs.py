"""The Python in the README and the manual runs as written, and their links lead somewhere."""

import json
import pkgutil
import re

import pytest

import tdagents
import tdenvs.backgammon
from manual import PAGES, ROOT, run_blocks
from pins import python_blocks


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def links(page):
    """Each link or picture within the project, as its file and its anchor."""
    for target in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page)):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page.resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    run_blocks(page.name, python_blocks(page), tmp_path, monkeypatch)


def test_the_lesson_runs(tmp_path, monkeypatch):
    cells = json.loads((ROOT / "docs/first-lesson.ipynb").read_text(encoding="utf-8"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    run_blocks("first-lesson.ipynb", code, tmp_path, monkeypatch)
    text = "".join(line for cell in cells for line in cell["source"])
    assert [
        name for name in re.findall(r"\]\(([^)#]+)", text) if not (ROOT / "docs" / name).exists()
    ] == []


def test_the_readme_quotes_its_rule_as_it_is():
    (quoted,) = re.findall(r"^```py\n(.*?)^```", PAGES[0].read_text(encoding="utf-8"), re.M | re.S)
    assert quoted in (ROOT / "agents/tdagents/tabular/rules.py").read_text(encoding="utf-8")


def test_the_api_reference_lists_every_public_name_and_only_real_ones():
    listed = re.findall(r"^ +~(\S+)", (ROOT / "docs/api/index.rst").read_text("utf-8"), re.M)
    public = {f"{m.__name__}.{name}" for m in (tdagents, tdenvs.backgammon) for name in m.__all__}
    assert public - set(listed) == set()
    for name in listed:
        assert callable(pkgutil.resolve_name(":".join(name.rsplit(".", 1))))


def test_links_lead_to_files_and_headings():
    broken = [
        (page.name, file.name, anchor)
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page_and_every_picture_is_shown():
    linked = {file for file, _ in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page.resolve() not in linked] == []
    shown = {file for page in PAGES for file, _ in links(page)}
    assert [p.name for p in (ROOT / "docs/images").iterdir() if p.resolve() not in shown] == []


def test_the_scripts_that_the_pages_name_exist():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = set(re.findall(r"\b(?:experiments|benchmarks|tests)/[\w/]+\.py", text))
    assert names
    assert [name for name in names if not (ROOT / name).exists()] == []
