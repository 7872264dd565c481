"""Checks from outside cemt."""

from functools import partial

import numpy as np
import pytest

import cemt
from cemt import InputError
from cemt.checks import Checker, Finding, register, registry
from cemt.corpus import Lists

SOURCES = ["Le camion est arrivé.", "Le café coûte 3 euros.", "Bonjour."]
TEXTS = ["The lorry has arrived.", "The acme lorry costs 9 euros.", "Hello."]


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch):
    monkeypatch.setattr(registry, "CHECKS", list(registry.CHECKS))


def check(**options):
    return cemt.check(SOURCES, TEXTS, source_language="fr", target_language="en", **options)


def kinds(**options):
    return [[finding.kind for finding in findings] for findings in check(**options)]


def glossary(source, translation):
    for word, kind in ("lorry", "term"), ("acme", "brand"):
        if (start := translation.find(word)) >= 0:
            yield Finding(kind, kind == "term", f"Avoid {word}.", start, start + len(word))


def with_languages(source, translation, languages):
    return (
        list(glossary(source, translation)) if (languages.source, languages.target) == ("fr", "en") else None
    )


def in_bulk(pairs):
    for row, source, translation in pairs.each(pairs.target.has("lorry")):
        yield from ((np.int64(row), finding) for finding in glossary(source, translation))


@pytest.mark.parametrize("function", [glossary, with_languages, in_bulk, partial(glossary)])
def test_each_form_of_function_gives_its_findings_after_the_builtin_ones(function):
    assert register(name="mine")(function) is function
    assert kinds() == [["term"], ["number", "term", "brand"], []]
    assert check()[0] == [Finding("term", True, "Avoid lorry.", 4, 9)]


def test_a_check_may_return_one_finding_with_numpy_values():
    register(
        lambda source, text: Finding("long", len(text) // 25, "Long.", np.int64(1), np.int32(2)), name="long"
    )
    lists = Lists.from_translations(None, ["x" * 5, "word " * 2 + "y" * 15])
    table = Checker().of_hypotheses(lists, [0, 1], None).to_arrow().to_pylist()
    assert [(row[0]["critical"], row[0]["start"]) for row in table] == [(False, 1), (True, 1)]


@pytest.mark.parametrize("declared", [["term", "brand"], None])
def test_its_name_and_its_kinds_can_be_ignored(declared, caplog):
    register(glossary, kinds=declared)
    assert kinds(ignore=["glossary"]) == [[], ["number"], []] and not caplog.messages
    assert kinds(ignore=["term"]) == [[], ["number", "brand"], []]
    assert len(caplog.messages) == (declared is None)


def test_a_check_that_is_defined_again_replaces_the_first():
    for kind in "old", "new":

        @register
        def mine(source, translation, kind=kind):
            yield Finding(kind, False, "A hint.")

    assert kinds()[0] == ["new"]


def test_a_typo_in_ignore_lists_the_plugins_names():
    register(glossary, kinds=["term", "brand"])
    with pytest.raises(InputError, match="addition, glossary, term, brand, not 'terms'"):
        check(ignore=["terms"])


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (in_bulk, {"name": "number"}, "number is taken by cemt.checks.number"),
        (in_bulk, {"name": "glossary"}, "glossary is taken by .*test_plugin_checks"),
        (in_bulk, {"name": "term"}, "term is taken"),
        (lambda source, translation: None, {}, "single words, such as term, not '<lambda>'"),
        (in_bulk, {"kinds": ["two words"]}, "not 'two words'"),
        (lambda: None, {"name": "mine"}, r"must take \(source, translation\)"),
        ("mine", {}, "must be a function, not 'mine'"),
    ],
)
def test_a_bad_registration_is_refused_and_changes_nothing(function, options, message):
    register(glossary, kinds=["term", "brand"])
    before = list(registry.CHECKS)
    with pytest.raises(InputError, match=message):
        register(function, **options)
    assert before == registry.CHECKS


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (Finding("mine", True, "", 20, 23), "span 20 to 23 of a translation of 22 characters"),
        (Finding("mine", True, "", -1, 4), "span -1 to 4"),
        (Finding("mine", True, "", 4), "span 4 to 0"),
        (Finding("mine", True, "", 0, 1.0), "span 0 to 1.0"),
        (Finding("mine", True, "", source_end=22), "span 0 to 22 of a source of 21 characters"),
        (Finding("mine", "Wrong.", True), r"Finding\(kind, critical, message\)"),
        (Finding("other", True, ""), "kind other, which is not among"),
        ("Wrong.", "gave 'Wrong.', which is not a Finding"),
        (True, "gave True, which is not a Finding"),
    ],
)
def test_an_invalid_finding_names_the_check_and_the_text(result, message):
    register(lambda source, translation: result, name="mine", kinds="mine")
    with pytest.raises(InputError, match=f"The check mine .*{message}.*The lorry has arrived.*--ignore mine"):
        check()
    assert kinds(ignore="mine") == [[], ["number"], []]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (Finding("mine", True, ""), r"must yield \(row, Finding\)"),
        ((3, Finding("mine", True, "")), "row 3, but its rows are 0 to 2"),
        ((-1, Finding("mine", True, "")), "row -1"),
    ],
)
def test_a_check_of_many_pairs_must_give_valid_rows(item, message):
    register(lambda pairs: [item], name="mine")
    with pytest.raises(InputError, match=message):
        check()


def test_an_exception_gives_the_plugins_line():
    @register
    def mine(source, translation):
        yield Finding("mine", False, "", 0, translation.index("lorry"))

    line = mine.__code__.co_firstlineno + 2
    message = f"test_plugin_checks.py.*{line}.*failed on “Hello.”. ValueError: substring not found"
    with pytest.raises(InputError, match=message):
        check()
