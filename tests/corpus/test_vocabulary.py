import copy
import weakref

from cemt.corpus import Vocabulary


def test_what_is_cached_keeps_no_object_alive_and_is_not_copied():
    words, other = Vocabulary("abc"), Vocabulary("cb")
    assert words.cached(other.lookup) is words.cached(other.lookup)
    assert words.cached(other.lookup).tolist() == [-1, 1, 0]
    reference = weakref.ref(other)
    del other
    assert reference() is None and list(copy.deepcopy(words)) == ["a", "b", "c"]
    assert words.cached(Vocabulary("a").lookup).tolist() == [0, -1, -1]
