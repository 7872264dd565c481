"""BLEU, chrF and TER, against sacrebleu."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import sacrebleu
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cemt.cli.label import label
from cemt.corpus import Batch, Files, Lists, Tokenizer, read_batches
from cemt.errors import InputError
from cemt.labels import SENTENCE_MEASURES, Comparison, Conventions

PEERS = {"bleu": sacrebleu.sentence_bleu, "chrf": sacrebleu.sentence_chrf, "ter": sacrebleu.sentence_ter}
each_measure = pytest.mark.parametrize("name", PEERS)


def batch_of(lists):
    hypotheses, references = zip(*lists, strict=True)
    return Batch.of(
        replace(Lists.from_translations(None, hypotheses), references=pa.array(references)), Tokenizer()
    )


def check(name, batch):
    references, offsets = batch.reference_texts.to_pylist(), batch.reference_offsets
    expected = [
        PEERS[name](text, references[offsets[n] : offsets[n + 1]]).score
        for text, n in zip(batch.texts.to_pylist(), batch.lists.rows, strict=True)
    ]
    comparison = Comparison(batch, None, conventions=Conventions(by_script=False, invisible_count=True))
    np.testing.assert_allclose(SENTENCE_MEASURES[name].score(comparison), expected, rtol=1e-12)


def lists_of(pieces, between):
    texts = st.lists(st.lists(st.sampled_from(pieces), max_size=14).map(between.join), min_size=1, max_size=3)
    return st.lists(st.tuples(texts, texts), min_size=1, max_size=4)


ODD = [*"aA12.,-   \n\t\x00\x1f\x85\xa0\u2028\u3000\u200bΣİ٣中😀'(", "&quot;", "&amp;", "lt;", "<skipped>"]


@each_measure
@settings(max_examples=150)
@given(lists_of(ODD, "") | lists_of("1.,- a", "") | lists_of("aabbcd", " "))
@example([([""], [""])])
@example([(["", "  ", "a"], ["", " "]), (["a", "a b c"], ["a b", "", "a b c d"])])
@example([(["a-\n", "a-\n \xa0", "a-\n b", "1 .5 1. 5 ,1, -1- 2 -"], ["a- b 1.5 , 1 - 2"])])
@example([(["<skip ped> a<skipped>b &amp;lt; &quot;", "ΑΣ Σ ΑΣ."], ['ab < " ας σ'])])
def test_odd_text(name, lists):
    check(name, batch_of(lists))


@each_measure
def test_every_space_is_one(name):
    spaces = filter(str.isspace, map(chr, range(sys.maxunicode + 1)))
    check(name, batch_of([([f"a{space}b-\n{space}" for space in spaces], ["a b-"])]))


@pytest.mark.parametrize(
    ("size", "length", "types"),
    [
        (1, 120, 40),
        (2, 130, 9),
        (3, 149, 30),
        (120, 2, 9),
        (30, 90, 40),
        (90, 30, 40),
        (26, 26, 2),
        (24, 20, 4),
    ],
)
def test_ter_at_the_limits_of_its_beam_and_trials(size, length, types):
    random = np.random.default_rng(size)
    texts = [" ".join(map(str, random.integers(types, size=n))) for n in (size, size, length)]
    check("ter", batch_of([(texts[:2], texts[2:])]))


@pytest.mark.parametrize(("phrase", "distance"), [(10, 12), (11, 12), (2, 50), (2, 51), (1, 68), (27, 30)])
def test_ter_at_the_limits_of_a_shift(phrase, distance):
    words = list(map(str, range(phrase + distance)))
    plain, turned = " ".join(words), " ".join(words[phrase:] + words[:phrase])
    check("ter", batch_of([([plain], [turned]), ([turned], [plain])]))


@each_measure
@pytest.mark.parametrize(
    ("folder", "hypotheses", "references"),
    [
        ("newstest2010-fr-en", "nbest.gz", "reference.en"),
        ("joshua-bn-en", "output.gold", "reference.en.?"),
        ("wmt22-zh-en", "systems/Online-B.en", "reference-?.en"),
    ],
)
def test_real_data(data, name, folder, hypotheses, references):
    files = Files(data / folder / hypotheses, references=tuple(sorted((data / folder).glob(references))))
    batch = next(read_batches(files, Tokenizer(), labelled=True))
    check(name, batch.take(np.arange(10 if name == "ter" else 30)).top(3 if name == "ter" else 20))


def test_label_adds_the_measures_asked_for(write, tmp_path):
    files = {"hypotheses": [write("h", "c d a b\n")], "references": [write("r", "a b c d\n")]}
    label(**files, measures=["ter", "nist", "chrf", "ter"], output=tmp_path / "out")
    record = json.loads((tmp_path / "out").read_text())
    assert list(record) == ["id", "rank", "werg", "nist", "ter", "chrf", "pos", "wer", "per"]
    assert record["ter"] == 100 / 4  # one shift
    assert record["chrf"] == pytest.approx(100 * (1 + 2 / 3) / 4)
    with pytest.raises(InputError, match="--measure must be one of werg, nist, bleu"):
        label(**files, measures=["meteor"])


def test_importing_labels_leaves_sacrebleu_out():
    code = "import sys, cemt.labels; print('sacrebleu' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
