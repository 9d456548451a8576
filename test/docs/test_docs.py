"""Keeps the manual true: its code is that of built files, its links lead somewhere, and the tutorial prints what it says.

Usage: python3 test_docs.py TUTORIAL_PROGRAM
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SOURCES = {"cpp": ("examples/**/*.?pp", "test/**/*.?pp", "include/**/*.hpp", "src/**/*.?pp"),
           "cmake": ("examples/**/CMakeLists.txt", "test/package/*/CMakeLists.txt")}
FENCED = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks_of(page, *languages):
    return [code for language, code in FENCED.findall(page.read_text()) if language in languages]


def essence(code):
    """Without comments or layout, in which a page may differ from its source."""
    return re.sub(r"(?<!:)//.*|\s", "", code)


def is_taken_from(source, snippet):
    """Code may be left out at a blank line, or at a line of `// ...`."""
    at = 0
    for piece in map(essence, re.split(r"^ *(?:// \.\.\.)?$", snippet, flags=re.MULTILINE)):
        if (found := source.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return True


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


class Manual(unittest.TestCase):
    def test_the_comparison_notices_a_change(self):
        source = essence("a(1);\nb(2);\nc(3);")
        self.assertTrue(is_taken_from(source, "a( 1 );  // why\n// ...\nc(3);\n"))
        for changed in ("a(1);\nc(3);\n", "a(2);\n", "c(3);\n\na(1);\n"):
            self.assertFalse(is_taken_from(source, changed), changed)

    def test_code_comes_from_files_that_are_built(self):
        for language, patterns in SOURCES.items():
            sources = [essence(file.read_text()) for pattern in patterns for file in ROOT.glob(pattern)]
            snippets = [(page, code) for page in PAGES for code in blocks_of(page, language, language.replace("pp", "++"))]
            self.assertTrue(snippets)
            for page, snippet in snippets:
                with self.subTest(page.name):
                    self.assertTrue(any(is_taken_from(each, snippet) for each in sources), f"no source has:\n{snippet}")

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=path, anchor=anchor):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors_of(target))

    def test_tutorial_prints_what_its_page_says(self):
        [expected] = blocks_of(ROOT / "docs/tutorial.md", "text")
        for arguments, remark in (((), r"info: .* is connected"), (("--simulate",), r"[1-9]\d* packets were sent again")):
            done = subprocess.run([TUTORIAL, *arguments], capture_output=True, text=True, timeout=60)
            self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)
            self.assertRegex(done.stderr, remark)


if __name__ == "__main__":
    TUTORIAL = sys.argv.pop(1) if len(sys.argv) > 1 else sys.exit(__doc__)
    unittest.main()
