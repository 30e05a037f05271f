"""The manual is short, its links lead somewhere, and a reader needs nothing outside the checkout."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
MOST_WORDS = 20_000


def prose(page):
    """Without code blocks, in which a comment looks like a heading."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ +(.+?) *$", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page))):
        address = urlsplit(link)
        if address.scheme:
            continue
        target = page.parent / unquote(address.path) if address.path else page
        if not target.exists() or (address.fragment and address.fragment not in anchors(target)):
            broken.append(link)
    return broken


def test_every_relative_link_and_anchor_resolves():
    assert {page.name: broken for page in PAGES if (broken := broken_links(page))} == {}


def test_broken_links_are_noticed(tmp_path):
    (tmp_path / "other.md").write_text("# The pack's `gate`\n\n```sh\n# comment\n```\n")
    good = ["other.md", "other.md#the-packs-gate", "#here", "https://example.com/page#part"]
    bad = ["gone.md", "gone.png", "other.md#here", "other.md#comment", "#gone"]
    page = tmp_path / "page.md"
    page.write_text("## Here\n\n`calls[0](code)`\n" + "\n".join(f"[`a`\nlink]({link})" for link in good + bad))
    assert broken_links(page) == bad


def test_the_manual_is_short():
    words = {page.name: len(page.read_text(encoding="utf-8").split()) for page in PAGES}
    assert sum(words.values()) < MOST_WORDS, words


def test_only_the_development_page_names_the_shared_folder():
    assert [page.name for page in PAGES if "../shared" in page.read_text(encoding="utf-8")] == ["development.md"]
