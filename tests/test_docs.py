from pathlib import Path

from cemt.report.feature_list import features_page


def test_the_page_of_features_is_that_of_the_registry():
    written = (Path(__file__).parent.parent / "docs/features.md").read_text(encoding="utf-8")
    assert written == features_page(), "Run `cemt features --markdown > docs/features.md`."
