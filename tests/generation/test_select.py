"""`cemt generate --select`."""

import csv
import io

import pytest
import torch

from cemt.generation import Translator
from cemt.generation.selection import language_tag
from support.paths import FIXTURES
from support.runs import cli
from support.translators import build

MODEL = FIXTURES / "format-2/mlp"


@pytest.fixture
def generate(tmp_path, write):
    """The start of a command that takes two sentences at a time."""
    torch.manual_seed(0)
    for part in build("marian"):
        part.save_pretrained(tmp_path / "marian")
    source = write("source", "ab ba c\na\n\ncab a b\nb b\n")
    return "generate", tmp_path / "marian", "--source", source, "--batch-tokens", 32, "--max-new-tokens", 9


@pytest.mark.parametrize("ending", ["txt", "csv"])
@pytest.mark.parametrize("search", [[], ["--beams", 3]])
def test_it_is_generate_and_then_select(generate, tmp_path, ending, search):
    lists, apart, together = (tmp_path / name for name in ("lists", f"apart.{ending}", f"together.{ending}"))
    assert cli(*generate, *search or ["--samples", 8], "-o", lists) == 0
    assert cli("select", MODEL, "--hypotheses", lists, "-o", apart) == 0
    assert cli(*generate, *search, "--select", MODEL, "-o", together) == 0
    assert together.read_text() == apart.read_text()
    assert len(list(csv.reader(io.StringIO(apart.read_text())))) == 5 + (ending == "csv")


def test_a_stopped_run_goes_on_with_the_samples_that_it_has(generate, tmp_path, monkeypatch):
    command, translate, windows = [*generate, "--select", MODEL, "-o"], Translator.translate, []

    def stopping(self, jobs, first):
        windows.append(first)
        if windows == [0, 2, 4]:
            raise OSError("stopped")
        return translate(self, jobs, first)

    monkeypatch.setattr(Translator, "translate", stopping)
    assert [cli(*command, tmp_path / name) for name in ("resumed", "resumed", "whole")] == [1, 0, 0]
    assert windows == [0, 2, 4, 4, 0, 2, 4]
    assert (tmp_path / "resumed").read_text() == (tmp_path / "whole").read_text()


def test_the_confidence_model_is_checked_before_the_other_is_loaded(write, capsys):
    assert cli("generate", "absent", "--source", write("source", "a\n"), "--select", "missing") == 1
    assert "missing is not a saved model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("German", "de"),
        ("deu_Latn", "deu-Latn"),
        ("fr_XX", "fr-XX"),
        ("pt-BR", "pt-BR"),
        ("Elvish", None),
        (None, None),
    ],
)
def test_the_languages_reach_the_checks_as_tags(name, tag):
    assert language_tag(name) == tag
