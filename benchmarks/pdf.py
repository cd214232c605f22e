"""How fast PDFs are read: against an earlier commit, and as they grow. Run it from a clone of the repository.

    python benchmarks/pdf.py COMMIT [FILE.pdf ...]

It makes its own files, with reportlab and Chromium, and also times any that are named. All figures are ratios of
CPU seconds in this one run. It exits with 1 if prose is read at under half the earlier speed, or if ten times the
pages take over twelve times as long.
"""

import io
import os
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from reportlab.platypus import BalancedColumns, Paragraph, SimpleDocTemplate, Table

ROOT = Path(__file__).resolve().parent.parent
SENTENCE = "the a ferry harbour leaves every hour, and calls at each pier before it turns for 12 islands"
WORDS = SENTENCE.split()
SLOWEST, STEEPEST = 0.5, 12

# Runs in a process of its own, with the code of either commit. The first reading pays for the imports.
TIMER = """
import sys, time
from kb_assets.cleaning import clean
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.model.items import Capture

def seconds(path):
    capture = Capture(open(path, "rb").read(), "application/pdf")
    started = time.process_time()
    clean(Job(capture, "file.pdf", None, CleaningSettings(), Template()))
    return time.process_time() - started

for path in sys.argv[1:]:
    print(min(seconds(path) for _ in range(3)))
"""


def paragraphs(count: int) -> list[str]:
    chance = random.Random(1)
    sentences = (" ".join(chance.choices(WORDS, k=14)).capitalize() + "." for _ in range(6 * count))
    return [" ".join(six) for six in zip(*[sentences] * 6, strict=True)]


def rows(count: int) -> list[list[str]]:
    return [["Route", "Pier", "Seats", "Fare"]] + [
        [f"Route {number}", WORDS[number % 15].title(), str(number % 300), f"{number % 40}.50"]
        for number in range(count)
    ]


def make_files(folder: Path, pages: int) -> dict[str, Path]:
    """Files of about this many pages, by what they hold."""
    prose = paragraphs(11 * pages)
    columns = [BalancedColumns(list(map(Paragraph, prose[i : i + 11]))) for i in range(0, len(prose), 11)]
    stories = {
        "prose": list(map(Paragraph, prose)),
        "prose in two columns": columns,
        "one unruled table": [Table(rows(37 * pages), 100, 18, repeatRows=1)],
    }
    files = {}
    for name, story in stories.items():
        files[name] = folder / f"{name} {pages}.pdf"
        SimpleDocTemplate(str(files[name])).build(story)
    cells = "".join("<tr><td>" + "<td>".join(row) for row in rows(40 * pages))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        for name, html in {
            "prose from a browser": "".join(f"<p>{text}" for text in prose),
            "one tagged table": f"<table border style='border-collapse: collapse'>{cells}</table>",
        }.items():
            files[name] = folder / f"{name} {pages}.pdf"
            page.set_content(html)
            page.pdf(path=files[name], tagged=True)
    return files


def seconds(code: Path, files: dict[str, Path]) -> dict[str, float]:
    command = [sys.executable, "-c", TIMER, *files.values()]
    printed = subprocess.check_output(
        command, cwd=code, env=os.environ | {"PYTHONPATH": str(code)}, text=True
    )
    return dict(zip(files, map(float, printed.split()), strict=True))


def main(commit: str, *named: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", commit, "kb_assets"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as code:
            code.extractall(folder / "earlier", filter="data")
        small, large = make_files(folder, 15), make_files(folder, 150)
        prose = {name: path for name, path in small.items() if name.startswith("prose")}
        prose |= {Path(path).name: Path(path).resolve() for path in named}
        earlier, now = seconds(folder / "earlier", prose), seconds(ROOT, small | prose)
        grown = seconds(ROOT, large)
    speeds = {name: earlier[name] / now[name] for name in prose}
    growths = {name: grown[name] / now[name] for name in large}
    for name, speed in speeds.items():
        print(f"{name}: {speed:.2f} times the speed of {commit}")
    for name, growth in growths.items():
        print(f"{name}: ten times the pages take {growth:.1f} times as long ({grown[name]:.1f} CPU s)")
    return int(min(speeds.values()) < SLOWEST or max(growths.values()) > STEEPEST)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
