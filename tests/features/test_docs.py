from cemt.report.feature_list import features_page
from support.paths import ROOT


def test_the_page_of_features_is_that_of_the_registry():
    written = (ROOT / "docs/features.md").read_text(encoding="utf-8")
    assert written == features_page(), "Run `cemt features --markdown > docs/features.md`."
