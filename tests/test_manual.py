"""The manual's commands and programs, run in order on small files with the names that it uses."""

import csv
import gzip
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
from sacrebleu import sentence_chrf

import cemt
import cemt.example
from cemt.features.registry import FAMILIES
from cemt.training.config.parsing import config_of
from support.localisation import xliff_of
from support.paths import ROOT
from support.runs import RECORDS, WORDNET, cli, jsonl, read_jsonl
from support.translators import build

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL, RESEARCH_TUTORIAL = ROOT / "docs/tutorial.md", ROOT / "docs/research-tutorial.md"
# A block to run, or one of Python that the reader is told to save under a name.
BLOCK = re.compile(r"(?:^```(sh|python)|Save this as `([\w.]+)`:\n\n```py)\n(.*?)^```", re.M | re.S)
QUICK = "trainer.max_epochs=1"
# These need real data, a download or a cluster, and have tests of their own. Here their settings are checked.
ELSEWHERE = re.compile(r"\$D|mlqe_pe|slurm|données|trainer=(ddp|gpu)|multilingual|model=encoder")
SOURCES = [record["source"] for record in RECORDS]
REFERENCES = [record["references"][0] for record in RECORDS]
LISTS = [[hypothesis["text"] for hypothesis in record["hypotheses"]] for record in RECORDS]


def write_files():
    used, more = slice(60), slice(60, 120)
    firsts = [texts[0] for texts in LISTS[used]]
    tags = [
        " ".join("OK" if word in reference.split() else "BAD" for word in text.split())
        for text, reference in zip(firsts, REFERENCES, strict=False)
    ]
    files = {
        "src.fr train.src": SOURCES[used],
        "ref.en": REFERENCES[used],
        "mt.en train.mt a.en": firsts,
        "b.en": [texts[1] for texts in LISTS[used]],
        "c.en": [texts[2] for texts in LISTS[used]],
        "train.z": [line.count("OK") / len(line.split()) for line in tags],
        "train.tags": tags,
        "corpus.fr": SOURCES[130:],
        "corpus.en": REFERENCES[130:],
        "dev.fr": SOURCES[120:130],
        "dev.en": REFERENCES[120:130],
        "other.fr": SOURCES[more],
        "other.en": REFERENCES[more],
        "new.fr": SOURCES[200:280],
        "new-ref.en": REFERENCES[200:280],
        "new.en test.en test.de train.en train.de": SOURCES[:3],
    }
    for names, lines in files.items():
        for name in names.split():
            Path(name).write_text("".join(f"{line}\n" for line in lines))
    Path("locale").mkdir()
    new = slice(200, 400)
    machine = [texts[0] for texts in LISTS[new]]
    for name, texts in ("app", machine), ("locale/app", machine), ("reviewed", REFERENCES[new]):
        Path(f"{name}.de.xliff").write_text(xliff_of(zip(SOURCES[new], texts, strict=True), "fr", "en"))
    for name, part in ("nbest.gz", used), ("new-nbest.gz", slice(200, 280)):
        lines = [
            f"{n} ||| {hypothesis['text']} ||| lm= {hypothesis['score']} ||| {hypothesis['score']}\n"
            for n, record in enumerate(RECORDS[part])
            for hypothesis in record["hypotheses"][:4]
        ]
        Path(name).write_bytes(gzip.compress("".join(lines).encode()))


@pytest.fixture(scope="module")
def manual_folder(tmp_path_factory):
    """A folder with those files, a model whose held-out sentences can show a precision, and a tiny T5."""
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_files()
        for part in build("t5"):
            part.save_pretrained("google-t5/t5-small")
        splits = {"train": RECORDS[:200], "val": RECORDS[200:]}
        files = [f"data.{name}.hypotheses={jsonl(folder / name, part)}" for name, part in splits.items()]
        assert cli("train", *files, "correctness.sentence.rate=0.98", "hydra.run.dir=first") == 0
        shutil.copytree("first/model", "MODEL")
    return folder


def run_in_shell(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-o", "pipefail", "-c", line], env=os.environ | {"PATH": path}, check=True)


def check_settings(words):
    """Compose a training command's config, with the first of each swept key's values."""
    settings = [word for word in words if "=" in word and not word.startswith("hydra")]
    assert config_of([re.sub(r'^([^["]*?),.*', r"\1", word.replace("$D", "data")) for word in settings])


def run_cemt(line, words, train_settings):
    if words[0] == "train":
        # The manual's model has thousands of sentences, and a tenth of ours are too few to show a precision.
        words = [*words, *train_settings, *["data.val.hypotheses=val"] * ("outputs/t5" in line)]
    elif words[0] == "compare":
        words = [path for word in words for path in sorted(map(str, Path().glob(word))) or [word]]
    assert cli(*words) in ((0, 3) if words[0] == "check" else (0,)), line  # 3 is for a critical finding.
    if words[0] == "generate":  # Random weights translate nothing, so the example's lists take the place.
        shutil.copy(cemt.example.NBEST, words[words.index("--output") + 1])


def run_command(line, train_settings):
    """Run a line of shell, in this process where that can be. Installing and serving are left out."""
    words = shlex.split(line, comments=True)
    if words[:2] == ["python", "train.py"]:
        words[:2] = "cemt", "train"
    if len(words) == 2 and words[0] == "python" and Path(words[1]).is_file():
        runpy.run_path(words[1], run_name="__main__")
    elif words[:1] == ["echo"]:
        run_in_shell(line)
    elif words[:1] != ["cemt"] or (not WORDNET.is_dir() and str(WORDNET) in line):
        return
    elif ELSEWHERE.search(line):
        if words[1] == "train":
            check_settings(words[2:])
    elif "|" in words:
        run_in_shell(line)
    else:
        run_cemt(line, words[1:], train_settings)


def follow(page, names=None, train_settings=(QUICK,)):
    """Do what a page says. Its Python blocks may use `names`, and sentences with lists and references."""
    for language, file_name, block in BLOCK.findall(page.read_text()):
        if file_name:
            Path(file_name).write_text(block)
        elif language == "sh":
            for line in block.replace("\\\n", " ").splitlines():
                run_command(line, train_settings)
        elif "multilingual" not in block:
            count = 2 if "generate" in block else 300
            texts = {"sources": SOURCES[:count], "lists": LISTS[:count], "references": REFERENCES[:count]}
            shutil.rmtree("system", ignore_errors=True)
            exec(block, names | texts)


def test_every_command_and_program_runs(manual_folder, monkeypatch):
    monkeypatch.chdir(manual_folder)
    names = {"cemt": cemt, "source": SOURCES[0], "hypotheses": LISTS[0]}
    for page in PAGES:
        if page not in (TUTORIAL, RESEARCH_TUTORIAL):
            follow(page, names | {"estimator": cemt.load("MODEL")})
    assert Path("outputs/mine/report.html").exists() and Path("NEW_MODEL/model.json").exists()


def test_the_tutorial_as_written_accepts_better_translations_than_it_leaves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(TUTORIAL, train_settings=())
    with Path("decisions.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    correct = {"true": [], "false": []}
    for row, reference in zip(rows, Path("new.ref").read_text().splitlines(), strict=True):
        correct[row["accept"]].append(sentence_chrf(row["text"], [reference]).score >= 50)
    assert len(correct["true"]) >= 10 and fmean(correct["true"]) > fmean(correct["false"]) + 0.2


@pytest.fixture
def importable_folder(tmp_path, monkeypatch):
    """An empty current folder. The modules that are saved there, and their features, are gone afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # as for a script that is run there
    families = list(FAMILIES)
    yield tmp_path
    FAMILIES[:] = families
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


def test_the_research_tutorial_ends_with_a_model_of_its_plugins(importable_folder, monkeypatch):
    short_lists = [record | {"hypotheses": record["hypotheses"][:2]} for record in RECORDS[:40]]
    settings = [QUICK, f"data.train.hypotheses={jsonl(importable_folder / 'short.jsonl', short_lists)}"]
    train = cemt.train
    monkeypatch.setattr(cemt, "train", lambda overrides: train([*overrides, *settings]))
    follow(RESEARCH_TUTORIAL, train_settings=settings)
    saved = Path("outputs/network/model/model.json").read_text()
    assert '"syllables"' in saved and "my_network.WithSentence" in saved
    [record] = read_jsonl(Path("scores.jsonl"))
    assert len(record["words"]) == 6 and all(0 < word["p_correct"] < 1 for word in record["words"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
