"""Any bytes give a result or an InputError. test_properties.py tries a few; to go on with atheris:

NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python tests/support/fuzz.py lists -max_total_time=100
"""

import gc
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType

import numpy as np

from cemt.corpus import Files, Tokenizer
from cemt.corpus.judgements import Judgements, read_judged
from cemt.errors import InputError
from cemt.resources import LanguageModel
from cemt.resources.integrity import check_language_model

LISTS = [
    "0 ||| a |0-0| b |1-1| ||| LM= -1 2 ||| -3\n1 ||| c |0-1| ||| LM= -1 3 ||| -4\n",
    "0 ||| un@@ seen ||| d: 1 x=2 ||| -3 ||| 0-1=0-1:rule ||| 0-0 1-1 ||| tokenize=none\n"
    "1 ||| &amp; ||| d: 2 ||| 0 ||| 0=0 ||| 1-0 ||| tokenize=none\n",
    "1 ||| ▁a b ||| 0-0 1-1 2-2 ||| WordScores= -1 -2 -3 ||| F0= -6 ||| -2\n"
    "0 ||| ▁c ||| 0-0 2-1 ||| WordScores= -1 -2 ||| F0= -3 ||| -1\n",
    "a ||| .1,.9,0 0,0,1 ||| WordScores= -1 -2\nb ||| 1,0,0 0,0,1 ||| WordScores= -1 -2\n",
    "S-1\tx y\nT-1\tb\nH-1\t-1\ta@@ b\nD-1\t-1\tab\nP-1\t-1 -1 -2\nA-1\t1-0 0-1\n",
    "0 ||| a b ||| 1.5 ||| .5 .25 .5\n1 ||| c ||| 2 ||| .5 .5\n",
    "-1.5 ||| a </s> ||| -1 -2\n-2 ||| b ||| -1 -1\n",
    "a b ||| 0-0 1-1\t-1.5\nc ||| 0-0\t-2.5\n",
    'Key;Source;MT;Score;Rating;Tags\n1;x y;"a; b";-1,5;70;OK BAD\n2;z w;c;-2;NA;\n',
    '{"key": 1, "references": ["a"], "hypotheses": [{"text": "a é", "score": -1, "tokens": ["▁a", "Ġé"], '
    '"token_logprobs": [-1, -2], "features": {"f": 2}, "rating": 3, "hter": 0.5, "tags": "OK BAD"}]}\n' * 2,
    '{"sentence_id": 2, "translation": "a", "score": 1}\n'
    '{"sentence_id": 1, "translations": ["b"], "scores": [[2]]}\n',
    '{"custom_id": "r-2", "response": {"body": {"choices": [{"message": {"content": "é"}, "logprobs": '
    '{"content": [{"token": "bytes:\\\\xc3", "logprob": -1}, '
    '{"token": "x", "bytes": [169], "logprob": -2}]}}]}}}\n'
    '{"custom_id": "r-1", "error": "no"}\n',
    '[{"choices": [{"text": "a", "index": 0}]},\n {"choices": [{"text": "b"}]}]\n',
]
ARPA = [
    "\\data\\\nngram 1=4\nngram 2=2\nngram 3=1\n\n\\1-grams:\n-99\t<s>\t-0.5\n-1\t</s>\n-0.5\ta\t-0.25\n"
    "-inf\tb\n\n\\2-grams:\n-0.25\t<s> a\t-1\n-0.5\ta b\n\n\\3-grams:\n-0.125\tb a </s>\n\n\\end\\\n",
    "\\data\\\nngram 1=1\n\\1-grams:\n-1 a\n\\end\\\n",
]


def lists(data: bytes, folder: Path) -> None:
    (folder / "lists").write_bytes(data)
    (folder / "source").write_text("x y\nz w\n")
    with suppress(InputError):
        for batch in read_judged(Files(folder / "lists", folder / "source"), Judgements(), Tokenizer()):
            words = batch.hypotheses
            assert batch.list_offsets[-1] == len(words) and batch.lists.lengths.all()
            assert batch.logprobs is None or len(batch.logprobs) == len(words.tokens)
            assert batch.alignment is None or ((batch.alignment >= -1) & (batch.alignment < 2)).all()


def arpa(data: bytes, folder: Path) -> None:
    (folder / "arpa").write_bytes(data)
    with suppress(InputError):
        model = LanguageModel.read_arpa(folder / "arpa")
        check_language_model(model)
        assert len(model.automaton.states) == len(model.logprobs)
        assert np.isfinite(model.score(["a b a", "", "c b a"])).all()


READERS = (
    "cemt.files.reading",
    "cemt.files.strings",
    "cemt.corpus.formats",
    "cemt.corpus.judgements",
    "cemt.corpus.lines",
    "cemt.resources.arpa",
)
TARGETS = {"lists": (lists, LISTS), "arpa": (arpa, ARPA)}

if __name__ == "__main__":
    import atheris

    target, seeds = TARGETS[sys.argv[1]]
    with TemporaryDirectory() as scratch, TemporaryDirectory() as corpus:
        for n, seed in enumerate(seeds):
            Path(corpus, str(n)).write_bytes(seed.encode())
            target(seed.encode(), Path(scratch))
        for function in gc.get_objects():
            if isinstance(function, FunctionType) and (function.__module__ or "").startswith(READERS):
                atheris.instrument_func(function)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], lambda data: target(data, Path(scratch)))
        atheris.Fuzz()
