"""The manual's commands and programs, run in order on small files with the names that it uses."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cemt
import cemt.example
from cemt.training.config.parsing import config_of
from support.runs import RECORDS, WORDNET, cli, jsonl
from support.translators import build

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs/architecture.md"})]
QUICK = "trainer.max_epochs=1"
# These need real data, a download or a cluster, and have tests of their own. Here their settings are checked.
ELSEWHERE = re.compile(r"\$D|mlqe_pe|slurm|données|trainer=(ddp|gpu)")
SOURCES = [record["source"] for record in RECORDS]
REFERENCES = [record["references"][0] for record in RECORDS]
LISTS = [[own["text"] for own in record["hypotheses"]] for record in RECORDS]


def write_files():
    used, more = slice(60), slice(60, 120)
    firsts, new = [own[0] for own in LISTS[used]], SOURCES[:3]
    tags = [
        " ".join("OK" if word in right.split() else "BAD" for word in own.split())
        for own, right in zip(firsts, REFERENCES, strict=False)
    ]
    files = {
        "src.fr train.src": SOURCES[used],
        "ref.en": REFERENCES[used],
        "mt.en train.mt a.en": firsts,
        "b.en": [own[1] for own in LISTS[used]],
        "c.en": [own[2] for own in LISTS[used]],
        "train.z": [own.count("OK") / (own.count(" ") + 1) for own in tags],
        "train.tags": tags,
        "corpus.fr": SOURCES[130:],
        "corpus.en": REFERENCES[130:],
        "dev.fr": SOURCES[120:130],
        "dev.en": REFERENCES[120:130],
        "other.fr": SOURCES[more],
        "other.en": REFERENCES[more],
        "new.fr": SOURCES[200:280],
        "new-ref.en": REFERENCES[200:280],
        "new.en test.en test.de train.en train.de": new,
    }
    for names, lines in files.items():
        for name in names.split():
            Path(name).write_text("".join(f"{line}\n" for line in lines))
    for name, part in ("nbest.gz", used), ("new-nbest.gz", slice(200, 280)):
        lines = [
            f"{n} ||| {own['text']} ||| lm= {own['score']} ||| {own['score']}\n"
            for n, record in enumerate(RECORDS[part])
            for own in record["hypotheses"][:4]
        ]
        Path(name).write_bytes(gzip.compress("".join(lines).encode()))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with those files, a model whose held-out sentences can show a precision, and a tiny T5."""
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_files()
        for part in build("t5"):
            part.save_pretrained("google-t5/t5-small")
        splits = {"train": RECORDS[:200], "val": RECORDS[200:]}
        given = [f"data.{name}.hypotheses={jsonl(folder / name, own)}" for name, own in splits.items()]
        assert cli("train", *given, "correctness.sentence.rate=0.98", "hydra.run.dir=first") == 0
        shutil.copytree("first/model", "MODEL")
        yield folder


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[:2] == ["python", "train.py"]:
        words[:2] = "cemt", "train"
    if words[:1] != ["cemt"] or (not WORDNET.is_dir() and str(WORDNET) in line):
        return
    if ELSEWHERE.search(line):
        if words[1] == "train":
            own = [word for word in words[2:] if "=" in word and not word.startswith("hydra")]
            assert config_of([re.sub(r'^([^["]*?),.*', r"\1", word.replace("$D", "data")) for word in own])
    elif "|" in words:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(["bash", "-o", "pipefail", "-c", line], env=os.environ | {"PATH": path}, check=True)
    else:
        # The manual's model has thousands of sentences, and a tenth of ours are too few to show a precision.
        more = [QUICK, *["data.val.hypotheses=val"] * ("outputs/t5" in line)] if words[1] == "train" else []
        passed = (0, 3) if words[1] == "check" else (0,)  # 3 is for a critical finding.
        assert cli(*words[1:], *more) in passed, line
        if words[1] == "generate":  # Random weights translate nothing, so the example's lists take the place.
            shutil.copy(cemt.example.NBEST, words[words.index("--output") + 1])


def test_every_command_and_program_runs(desk):
    names = {"cemt": cemt, "source": SOURCES[0], "hypotheses": LISTS[0]}
    for page in PAGES:
        names["estimator"] = cemt.load("MODEL")
        for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
            if language == "sh":
                for line in block.replace("\\\n", " ").splitlines():
                    run_command(line)
            else:
                count = 2 if "generate" in block else 300
                given = {"sources": SOURCES, "lists": LISTS, "references": REFERENCES}
                shutil.rmtree("system", ignore_errors=True)
                exec(block, names | {name: own[:count] for name, own in given.items()})
    assert (desk / "outputs/mine/report.html").exists() and (desk / "NEW_MODEL/model.json").exists()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs/architecture.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in titles]
