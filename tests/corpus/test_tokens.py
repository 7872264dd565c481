"""Cutting text into words."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cemt.corpus import Tokenizer, Vocabulary
from cemt.corpus.tokens import INVISIBLE
from cemt.errors import InputError


def words(text, *options):
    vocabulary = Vocabulary()
    ids = Tokenizer(*options).encode(pa.array([text]), vocabulary)[0]
    return [list(vocabulary)[i].replace("\xa0", " ") for i in ids]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, world!", "hello|,|world|!"),
        ("can't  stop", "can't|stop"),
        ("3.14 or 1,000.", "3.14|or|1,000|."),
        ("well-known (a_b) B2B", "well|-|known|(|a_b|)|b2b"),
        ("wait...", "wait|.|.|."),
        ("a\tb\xa0c\u2028d", "a|b|c|d"),
        ("नमस्ते दुनिया", "नमस्ते|दुनिया"),
        ("我有3只猫。", "我|有|3|只|猫|。"),
        ("テストです", "テ|ス|ト|で|す"),
        ("<b>Hi</b><br/>", "<b>|hi|</b>|<br/>"),
        ('see <a href="x.html">it', 'see|<a href="x.html">|it'),
        ("{0}, %s: {{name}} %1$d", "{0}|,|%s|:|{{name}}|%1$d"),
        ("1 < 2 > 0, 5%", "1|<|2|>|0|,|5|%"),
        ("CAFE\u0301 caf\xe9", "caf\xe9|caf\xe9"),
        ("un@@ seen &quot; &amp;lt;", 'un|@|@|seen|"|&|lt|;'),
        ("▁un seen", "▁|un|seen"),
        ("&lt;a b=&quot;c d&quot;&gt;it&#39;s", '<a b="c d">|it\'s'),
        ("\u200fa\u200bb \u200e \u202bc\u202c.\ufeff soft\xadly", "a|b|c|.|softly"),
        ("می\u200cروم", "می\u200cروم"),
    ],
)
def test_unicode_words(text, expected):
    assert words(text) == expected.split("|")


def test_options():
    assert words(" Hi,  you! ", "none") == ["hi,", "you!"]
    assert words("Hi E\u0301", "unicode", False) == ["Hi", "\xc9"]
    assert words("") == words("  ", "none") == []
    with pytest.raises(InputError, match="unicode or none"):
        Tokenizer("moses")


def visible(text):
    return [mark for mark in text if not mark.isspace() and mark not in INVISIBLE]


fragments = st.sampled_from(
    [
        " ",
        "\t",
        "a",
        "'",
        "1.5",
        "猫",
        "\u0301",
        "<b>",
        '<a b="c d">',
        "{0}",
        "%s",
        "&amp;",
        "&lt;",
        "b&gt;",
        "&apos;",
        "\u200b",
        "\u200f",
    ]
)
texts = st.lists(fragments | st.characters(codec="utf-8"), max_size=12).map("".join)


@pytest.mark.parametrize("mode", ["unicode", "none"])
@given(st.lists(texts, min_size=1, max_size=4))
def test_spans_give_back_the_words(mode, texts):
    cut = Tokenizer(mode).cut(pa.array(texts))
    starts, ends = cut.spans()
    spelled = [[text[a:b] for a, b in zip(starts[i], ends[i], strict=True)] for i, text in enumerate(texts)]
    assert [word for words in spelled for word in words] == cut.words().to_pylist()
    assert [visible("".join(words)) for words in spelled] == list(map(visible, texts))
