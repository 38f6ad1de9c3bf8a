"""The code in the manual's pages."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    tokens = MarkdownIt().parse(page.read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info in languages]


def inline_code(page):
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    return [span.content for token in tokens for span in token.children or () if span.type == "code_inline"]
