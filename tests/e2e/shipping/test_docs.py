"""Every example in the README and the docs works, and every link between them leads somewhere."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from doc_examples import examples_in, run_page
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def downloads(page):
    return any(
        re.search("from_pretrained|pt2c export", example.text) for example in examples_in(page)
    )


def failure_in(page):
    # A plain fork would have ONNX Runtime's sessions without their threads, and could hang.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch.export._trace"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(run_page, page.absolute(), Path.cwd()).result()


def marked(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.pretrained] * downloads(page))


@pytest.mark.parametrize("page", map(marked, filter(examples_in, PAGES)))
def test_examples(page):
    if failure := failure_in(page):
        pytest.fail(failure, pytrace=False)


@pytest.mark.parametrize(
    ("mark", "language", "text"),
    [
        ("", "sh", "pt2c inspect model.pt2 --no-such-flag | cat\ntrue"),
        ("refused", "sh", "pt2c inspect model.pt2"),
        ("refused", "sh", "pt2c inspect missing.pt2\nfalse"),
        ("", "python", "undefined_name"),
        ("", "yaml", "on: push\njobs: {check: {steps: [{run: 'true'}]}}"),
        ("", "cobol", "STOP RUN."),
        ("fragmnet", "sh", "true"),
    ],
)
def test_a_wrong_example_is_found(mark, language, text):
    comment = f"<!-- example: {mark} -->" if mark else ""
    Path("page.md").write_text(f"{comment}\n```{language}\n{text}\n```\n")
    assert failure_in(Path("page.md")).startswith("page.md:3: ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_uses_the_words_of_the_field(page):
    private = r"(?i)(quantised|4-bit|8-bit|two|their) codes|(reads|writes) (\d+ )?(\(?tokens)"
    assert not re.findall(private, page.read_text())


def without_blocks(page):
    """A comment in a block of code would pass for a heading, and a subscript for a link."""
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)$", without_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`[^`]*`", "", without_blocks(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"
