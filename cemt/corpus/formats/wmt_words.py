"""The tokenised translations of WMT's word-level task, since 2022: plain lines that each end in `<EOS>`.

The mark carries the tag for words that are missing at the end. It is no word of the translation.
"""

import re

import numpy as np
import pyarrow.compute as pc

from cemt.corpus.formats.input import Input
from cemt.corpus.lists import Lists

_EOS = r"(^|[ \t])<EOS>[ \t]*$"


def is_wmt_words(file: Input) -> bool:
    """Whether all the first lines that are not blank end in `<EOS>`."""
    return any(map(str.strip, file.head)) and all(re.search(_EOS, line) for line in file.head if line.strip())


def remove_eos(lists: Lists) -> None:
    """Take the mark off the end of the texts, and note which had it."""
    lists.has_eos = np.asarray(pc.match_substring_regex(lists.texts, _EOS))
    lists.texts = pc.replace_substring_regex(lists.texts, _EOS, "")
