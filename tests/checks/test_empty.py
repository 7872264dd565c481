import pytest

from cemt.checks import Finding, Languages, Pairs, run_checks

KINDS = ("empty", "repetition", "omission", "addition")


def findings(source, translation):
    reported = run_checks(Pairs.of([source], [translation], Languages())).get(0, [])
    return [finding for finding in reported if finding.kind in KINDS]


@pytest.mark.parametrize(
    "translation", ["", " \n", "\u200b\xa0", "?!", "。", "« … »", "&quot; .", "-", ". " * 90]
)
def test_nothing_but_punctuation_is_one_critical_finding(translation):
    [finding] = findings("The ferry does not run in winter. Take the bus.", translation)
    assert (finding.kind, finding.critical) == ("empty", True)


def test_a_sign_stands_for_no_more_than_one_word():
    assert [finding.critical for finding in findings("Delete file", ",")] == [True]


def test_messages_and_spans():
    assert findings("Wait here.", " ") == [Finding("empty", True, "The translation is empty.", 0, 0, 0, 10)]
    message = "The translation has only punctuation: “...”."
    assert findings(" Wait", " ...") == [Finding("empty", True, message, 1, 4, 1, 5)]


@pytest.mark.parametrize(
    "pair", [("", ""), ("***", "***"), ("…", ""), ("👍", "👍"), ("Euro", "€"), ("{}th", "{}."), ("Yes", "हाँ")]
)
def test_no_finding(pair):
    assert not findings(*pair)


@pytest.mark.parametrize("pair", [("and", "&"), ("None", "—"), ("or", "/")])
def test_a_sign_for_a_word_is_a_hint(pair):
    assert [finding.critical for finding in findings(*pair)] == [False]
