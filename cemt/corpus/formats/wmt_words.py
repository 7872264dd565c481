"""The tokenised translations of WMT's word-level task, since 2022: plain lines that each end in `<EOS>`.

The mark carries the tag for words that are missing at the end. It is no word of the translation.
"""

import re

import numpy as np
import pyarrow.compute as pc

from cemt.corpus.formats.input import Input
from cemt.corpus.lists import Lists

_EOS = "(^|[ \t\xa0])<EOS>[ \t\xa0]*$"


def is_wmt_words(file: Input) -> bool:
    """Whether most of the first lines that are not blank end in `<EOS>`."""
    lines = [line for line in file.head if line.strip()]
    return 2 * sum("<EOS>" in line and bool(re.search(_EOS, line)) for line in lines) > len(lines)


def remove_eos(lists: Lists) -> None:
    """Take the mark off the end of the texts, and note which had it."""
    lists.has_eos = np.asarray(pc.match_substring_regex(lists.texts, _EOS))
    lists.texts = pc.replace_substring_regex(lists.texts, _EOS, "")
