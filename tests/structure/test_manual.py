"""The manual's links lead somewhere, and the README lists every page."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def test_links(self):
        broken = []
        for page in ROOT / "README.md", *PAGES:
            for path, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        contents = prose(ROOT / "README.md").partition("## Documentation")[2]
        self.assertEqual([page.name for page in PAGES if f"(docs/{page.name})" not in contents], [])


if __name__ == "__main__":
    unittest.main()
