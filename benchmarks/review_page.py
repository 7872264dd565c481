"""How soon the review page of 10,000 sentences can be used, in Chromium."""

import shutil
from pathlib import Path

from corpora import read
from playwright.sync_api import sync_playwright
from scoring import NEWS
from timing import call, figure, timed

COPIES = 20  # of the 500 news lists


def review_page(scratch: Path) -> None:
    """Time opening the page until a first sentence is accepted, and then a first search."""
    call("cemt", "train", "trainer.max_epochs=1", "hydra.run.dir=run", cwd=scratch)
    sources, lines = read(NEWS / "source.fr"), [line.split("|||")[:2] for line in read(NEWS / "nbest.gz")]
    (scratch / "source").write_text("".join(f"{source}\n" for source in sources) * COPIES, "utf-8")
    lists = (f"{int(n) + copy * len(sources)} |||{text}\n" for copy in range(COPIES) for n, text in lines)
    (scratch / "nbest").write_text("".join(lists), "utf-8")
    files = "--source", "source", "--hypotheses", "nbest", "--top", 10, "--output", "page.html"
    call("cemt", "highlight", "run/model", *files, cwd=scratch)
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def open_and_accept() -> None:
            page.goto((scratch / "page.html").as_uri())
            page.click("#rows button:text('Accept')")

        opening = max(timed(open_and_accept, 1)[0] for _ in range(3))
        searching, _ = timed(lambda: page.fill("#find", "ecole"), 1)
    size = (scratch / "page.html").stat().st_size / 1e6
    work = f"The review page of {COPIES * len(sources):,} news sentences with 10-best lists ({size:.0f} MB)"
    figure(
        f"{work}, until a first sentence is accepted; a first search", f"{opening:.2f} s; {searching:.2f} s"
    )
