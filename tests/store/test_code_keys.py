"""Entries are made again when the code that made them is edited, and only then."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from cemt.corpus import FORMATS, Files, Tokenizer
from cemt.features import FAMILIES, select
from cemt.labels import MEASURES
from cemt.store import Store, Table, store_corpus
from support.paths import ROOT
from support.store import examples_of

PLUGIN = """
import edited_helpers
from edited_helpers import bonus
from cemt.features import family
from cemt.labels import register_sentence_measure

WEIGHT = 2

@family("sentence", "target", {"weighted": "its length, weighted"})
def weighted(context):
    return {"weighted": [WEIGHT * len(words) + bonus() for words in context.words]}

@family("sentence", "target", {"scaled": "its length, scaled"})
def scaled(context):
    return {"scaled": [edited_helpers.Scale().of(len(words)) for words in context.words]}

@family("sentence", "target", {"constant": "always the same"})
def constant(context):
    return {"constant": [7 for _ in context.words]}

@register_sentence_measure("gap", lower_is_better=True)
def gap(segment):
    return len(segment.reference_words[0]) - len(segment.words) + 30
"""
HELPERS = """
def bonus():
    return 100

class Scale:
    factor = 10

    def of(self, length):
        return self.factor * length
"""
BEFORE = {"weighted": 104, "scaled": 20, "constant": 7, "gap": 31}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives a function that writes modules and imports the first anew, as a later process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    families, measures, names = list(FAMILIES), dict(MEASURES["sentence"]), set()

    def load(**modules):
        names.update(modules)
        for name, text in modules.items():
            (tmp_path / f"{name}.py").write_text(dedent(text))
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module(next(iter(modules)))

    yield load
    FAMILIES[:] = families
    MEASURES["sentence"].clear()
    MEASURES["sentence"].update(measures)
    for name in names:
        sys.modules.pop(name, None)


def entries(folder):
    return set(folder.rglob("*.arrow"))


def key(*code):
    return Store(Path()).code_key(*code)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("[7 for", "[8 for", {"constant": 8}),
        ("WEIGHT = 2", "WEIGHT = 3", {"weighted": 106}),
        ("return 100", "return 200", {"weighted": 204}),
        ("factor = 10", "factor = 11", {"scaled": 22}),
        ("self.factor * length", "self.factor + length", {"scaled": 12}),
        ("+ 30", "+ 40", {"gap": 41}),
        ("WEIGHT = 2", "# a comment\n\nWEIGHT = 2\nUNUSED = 1", {}),
    ],
)
def test_an_edit_to_a_plugin_makes_its_entries_again_and_no_others(tmp_path, write, load, old, new, changed):
    files = Files(write("hypotheses", "a b"), references=(write("references", "a b c"),))

    def values():
        examples, every = examples_of(tmp_path / "store", files, True, 0)
        features = select("sentence", examples.inputs, include=[*BEFORE, "target_length"]).features
        table = Table.join(list(examples.tables("sentence", features, ["gap", "werg"], every)))
        return {name: (table.features | table.labels)[name].item() for name in BEFORE}

    load(edited_plugin=PLUGIN, edited_helpers=HELPERS)
    assert values() == BEFORE
    stored = entries(tmp_path / "store")
    load(edited_plugin=PLUGIN.replace(old, new), edited_helpers=HELPERS.replace(old, new))
    assert values() == BEFORE | changed
    assert len(entries(tmp_path / "store") - stored) == len(changed)


def test_an_edit_to_a_plugins_format_reads_the_files_again(tmp_path, write, load, request):
    reader = """
        from cemt.corpus import register_format

        def cleaned(line):
            return line.lower()

        @register_format("edited")
        def read(lines):
            return ((None, [cleaned(line)]) for line in lines)
    """
    request.addfinalizer(lambda: FORMATS.pop("edited", None))
    for method in "lower", "upper":
        load(edited_plugin=reader.replace("lower", method))
        [shard] = store_corpus(
            Store(tmp_path / "store"), Files(write("file", "Ab"), format="edited"), Tokenizer()
        )
        assert shard.batch().texts.to_pylist() == [getattr("Ab", method)()]


WAYS_TO_REACH_A_VALUE = {
    "default": "def f(x=1): return x",
    "closure": "def make(x):\n    return lambda: x\nf = make(1)",
    "partial": "from functools import partial\nf = partial(max, 1)",
    "cached helper": "from functools import cache\n@cache\ndef g(): return 1\ndef f(): return g()",
    "library's wrapper": "import numpy as np\ng = np.vectorize(lambda x: x + 1)\ndef f(): return g(0)",
    "context manager": "import contextlib\n@contextlib.contextmanager\ndef g(): yield 1\ndef f(): return g()",
    "kernel": "import numba\n@numba.njit\ndef g(): return 1\ndef f(): return g()",
    "array": "import numpy as np\nA = np.zeros(5000)\nA[2500] = 1\ndef f(): return A",
    "set": "S = {'a', 'b', 'c1'}\ndef f(): return S",
    "table of functions": "T = {'a': [lambda: 1]}\ndef f(): return T",
    "pattern": "import re\nfind = re.compile('a1').findall\ndef f(): return find('')",
    "instance": "class C: pass\nc = C()\nc.x = 1\ndef f(): return c.x",
    "base class": "class B:\n    @property\n    def x(self): return 1\nclass C(B): pass\ndef f(): C().x",
    "enum": "import enum\nclass E(enum.Enum):\n    A = 1\ndef f(): return E.A.value",
    "comprehension": "X = 1\ndef f(): return [[X for _ in 'a'] for _ in 'b']",
    "recursion": "def g(n): return f(n - 1)\ndef f(n): return n and g(n)",
    "import inside": "def f():\n    from edited_helpers import X\n    return X",
    "whole module": "import edited_helpers\ndef f(): return getattr(edited_helpers, 'X')",
}


@pytest.mark.parametrize("way", WAYS_TO_REACH_A_VALUE)
def test_the_key_changes_with_any_value_that_a_function_reaches(load, way):
    def key_with(digit):
        text = WAYS_TO_REACH_A_VALUE[way].replace("1", digit)
        return key(load(edited_plugin=text, edited_helpers=f"X = {digit}").f)

    assert key_with("1") == key_with("1") != key_with("2")


def test_a_file_that_a_global_path_names_counts(tmp_path, load):
    words = tmp_path / "words.txt"
    plugin = load(edited_plugin=f"import pathlib\nP = pathlib.Path({str(words)!r})\ndef f(): return P")
    words.write_text("a")
    before = key(plugin.f)
    words.write_text("b")
    assert key(plugin.f) != before


def test_an_object_that_cannot_be_read_counts_by_the_file_that_holds_it(tmp_path, load):
    def key_with(digit, mtime):
        plugin = load(
            edited_plugin="from edited_helpers import VIEW\ndef f(): return VIEW",
            edited_helpers=f"VIEW = memoryview(b'{digit}')",
        )
        for name in "edited_plugin.py", "edited_helpers.py":
            os.utime(tmp_path / name, mtime)
        return key(plugin.f)

    assert key_with(1, (0, 0)) == key_with(1, (0, 0)) != key_with(2, (0, 0))
    assert key_with(1, None) != key_with(1, None)  # A file this new may not be the one that was imported.


def test_code_that_hides_what_it_reads_is_never_taken_from_the_store(load):
    plugin = load(edited_plugin="def f(): return globals()['X']")
    assert key(plugin.f) != key(plugin.f)


def test_a_notebook_that_redefines_only_a_helper_gets_a_new_key():
    cells = {"__name__": "__main__", "np": np}
    exec("def helper(): return 1\ndef f(): return np.log(helper())", cells)
    before = key(cells["f"])
    assert key(cells["f"]) == before
    exec("def helper(): return 2", cells)
    assert key(cells["f"]) != before


def test_an_installed_plugin_is_followed_and_a_library_is_not(tmp_path, monkeypatch, load):
    (tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site-packages")

    def key_with(in_plugin, in_library):
        texts = {
            "installed_plugin": f"from installed_library import h\ng=lambda: {in_plugin}\ndef f(): g(), h()",
            "installed_library": f"def h(): return {in_library}",
        }
        for name, text in texts.items():
            (tmp_path / "site-packages" / f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        result = key(importlib.import_module("installed_plugin").f)
        del sys.modules["installed_plugin"], sys.modules["installed_library"]
        return result

    assert key_with(1, 1) == key_with(1, 2) != key_with(2, 1)


PRINT_KEYS = """
from pathlib import Path
from cemt.corpus.judgements import read_judged
from cemt.features import FAMILIES
from cemt.labels import MEASURES
from cemt.resources import Resources
from cemt.store import Store

code = {family.name: family.compute for family in FAMILIES} | {"reading": read_judged, "resources": Resources}
code |= {name: measure.function for measures in MEASURES.values() for name, measure in measures.items()}
store = Store(Path())
for name, function in code.items():
    print(name, store.code_key(function))
"""


def test_an_edit_to_cemt_changes_the_keys_of_the_code_that_calls_it(tmp_path):
    """The keys also stay the same in another folder, with another hash seed and number of threads."""
    shutil.copytree(ROOT / "cemt", tmp_path / "cemt", ignore=shutil.ignore_patterns("*.nb?"))
    edits = {
        "features/word/counts.py": ("words.positions == 0", "words.positions == 1"),  # a family
        "features/doubt.py": ("NO_WORD = -2.5", "NO_WORD = -3.5"),  # a constant
        "features/monotonicity.py": ("backward += j < before", "backward += j <= before"),  # a kernel
        "labels/surface.py": ("4, 6, 2", "4, 6, 3"),  # chrF's beta
    }
    for name, (old, new) in edits.items():
        file = tmp_path / "cemt" / name
        text = file.read_text(encoding="utf-8")
        assert old in text
        file.write_text(text.replace(old, new), encoding="utf-8")

    def keys(folder, number):
        settings = {"PYTHONPATH": str(folder), "PYTHONHASHSEED": number, "NUMBA_NUM_THREADS": number}
        output = subprocess.check_output(
            [sys.executable, "-c", PRINT_KEYS], cwd=folder, env=os.environ | settings
        )
        return set(output.decode().splitlines())

    assert {line.split()[0] for line in keys(ROOT, "1") ^ keys(tmp_path, "2")} == {
        *("word.counts", "word.logprobs", "source_word.linked_logprobs"),
        *("word.monotonicity", "sentence.monotonicity", "chrf"),
    }
