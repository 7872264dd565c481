import numpy as np
import pytest

from cemt.checks import Checker, Critical
from cemt.corpus import Batch, Hypothesis, Tokenizer
from cemt.corpus.lists import Lists
from cemt.levels import LEVELS

SOURCES = ["It costs 100 euros.", "<b>Please bring your passport to the meeting.</b>"]
LISTS = [["Es kostet 100 Euro.", "Das kostet doch 900 Euro.", ""], [SOURCES[1]]]
CHECKER = Checker.named("en", "de")


def batch_of(sources):
    return Batch.of(
        Lists.from_translations(sources, [list(map(Hypothesis, texts)) for texts in LISTS]), Tokenizer()
    )


def drawn(mask):
    return ["".join(".x"[int(covered)] for covered in mask[row]) for row in range(len(mask))]


def test_critical_findings_cover_rows_at_each_level():
    _, critical = CHECKER.of_batch(batch_of(SOURCES), np.arange(4))
    assert drawn(critical.rows("sentence")) == [".", "x", "x", "x"]
    assert drawn(critical.rows("word")) == [".....", "...x..", "", ".xxxxxxxx."]
    assert drawn(critical.rows("source_word")) == [".....", "..x..", "xxxxx", "xxxxxxxxxx"]
    assert critical.empty.tolist() == [False, False, True, False]


@pytest.mark.parametrize("sources", [SOURCES, None])
@pytest.mark.parametrize("level", LEVELS)
def test_masks_line_up_with_a_levels_rows_however_they_are_gathered(sources, level):
    batch, some = batch_of(sources), np.array([1, 3])
    _, of_all = CHECKER.of_batch(batch, np.arange(4))
    assert of_all.rows(level).offsets.tolist() == LEVELS[level].rows(batch).offsets.tolist()
    assert Critical.nothing_in(batch).at(level).tolist() == [False] * len(of_all.at(level))
    joined = Critical.join([CHECKER.of_batch(batch, some[i : i + 1])[1] for i in range(2)])
    assert drawn(joined.rows(level)) == drawn(of_all.take(some).rows(level))
