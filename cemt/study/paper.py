"""The paper's experiments: which models compete for each row of its tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from cemt.features import Feature, Kind, Selection
from cemt.features.registry import matches
from cemt.labels import SENTENCE_MEASURES
from cemt.levels import LEVELS
from cemt.models.naive_bayes import WORD
from cemt.training.config import Config
from cemt.training.config.model import DirectConfig, MLPConfig, ModelConfig, NaiveBayesConfig
from cemt.training.data import Fold, RunData
from cemt.training.fit import Fitted
from cemt.training.level_choice import select_features, why_empty
from cemt.training.spec import ModelSpec
from cemt.training.task import Task

HIDDEN = (0, 5, 10, 20)
_SETTINGS = [(measure, rate) for measure in ("nist", "werg") for rate in (0.05, 0.3)]
_GROUPS = {
    "All": "all",
    "Base": "base",
    "Base-dependent": "base_dependent",
    "Base-independent": "base_independent",
    "Source": "source",
    "Target": "target",
    "Source and target": "source_target",
    "N-best": "nbest",
    "Single hypothesis": "single",
}
_WORD_ROWS = {
    "WPP any": ["*frequency_any", "posterior*_any"],
    "Model 1": ["model1"],
    "WPP source": ["*frequency_source", "posterior*_source"],
    "WPP target": ["*frequency_target", "posterior*_target"],
    "SMT model based": ["phrase", "phrase_rule"],
    "Target based": ["wordnet_*", "sentence_unmatched", "count"],
}
# The 17 of section 5.1, in its order.
PAPER_WORD_FEATURES = (
    *("phrase", "phrase_rule", "model1"),
    *(
        f"{weight}_{match}"
        for weight in ("frequency", "rank_frequency", "posterior")
        for match in ("any", "source", "target")
    ),
    *("wordnet_similarity", "wordnet_polysemy", "wordnet_tagged_polysemy", "sentence_unmatched", "count"),
)

_SCORED, _RANKED = (
    ["iroc", "cer", "nce", "cer_test_optimised", "cer_baseline"],
    ["iroc", "cer", "cer_baseline"],
)
_BY_PER = "A word is correct by PER."
_AT_30 = "A sentence is correct by NIST at 30%."
# By name: the title, the caption and the columns. Those in APPENDICES have a row for each feature.
TABLES = {
    "table2": (
        "Table 2: sentence MLPs",
        "All features. Each row has the hidden size, of 0, 5, 10 and 20, that was best on validation data.",
        _SCORED,
    ),
    "table3": ("Table 3: groups of sentence features", f"MLP classifiers. {_AT_30}", _SCORED),
    "table4": (
        "Table 4: word features, by Naive Bayes",
        f"Each has the word prior. A row has the best of its features on validation data. {_BY_PER}",
        _RANKED,
    ),
    "models": ("Word models: the curves of Figure 2", f"All features. {_BY_PER}", _SCORED),
    "table5": ("Table 5: word error measures", "An MLP with 20 hidden units, on all features.", _SCORED),
}
APPENDICES = {
    "sentence_scores": (
        "Sentence features as scores",
        f"Training data give each its sign. {_AT_30}",
        _RANKED,
    ),
    "word_scores": ("Word features as scores", f"Training data give each its sign. {_BY_PER}", _RANKED),
    "word_bayes": ("Word features by Naive Bayes", f"Each alone, with the word prior. {_BY_PER}", _RANKED),
}
# By name: the title, the caption, and the table whose rows are drawn.
FIGURES = {
    "figure1": ("Figure 1: groups of sentence features", f"ROC curves of Table 3. {_AT_30}", "table3"),
    "figure2": ("Figure 2: word models", f"ROC curves on all features. {_BY_PER}", "models"),
}
POOLED_ROW = "All, with the word model"


@dataclass(frozen=True)
class Row:
    """A row of one of the tables."""

    table: str
    name: str
    section: str | None = None


@dataclass(frozen=True)
class Entry:
    """A row's candidates in one fold, or why it has none."""

    row: Row
    specs: Sequence[ModelSpec]
    empty: str = ""


class Paper:
    """The entries of one fold."""

    def __init__(self, config: Config, data: RunData, fold: Fold) -> None:
        self.config = config
        self.classifier = config.model.as_kind(MLPConfig, regression=False)
        self.regressor = config.model.as_kind(MLPConfig, regression=True)
        self.naive_bayes = config.model.as_kind(NaiveBayesConfig)
        self.direct = DirectConfig()
        smoothing = self.classifier.label_smoothing
        self.task = cache(lambda level, measure, rate=0.3: Task(fold, level, measure, rate, None, smoothing))
        self.group = cache(lambda level, group: select_features(config, data.inputs, level, group))
        self.word_prior = [feature for feature in self.group("word", "all").features if feature.name == WORD]
        self.word_features = self.group("word", "all")
        if config.study_word_features == "paper":
            features = [
                feature for feature in self.word_features.features if feature.name in PAPER_WORD_FEATURES
            ]
            self.word_features = Selection(features, self.word_features.left_out)

    def _entry(
        self, row: Row, task: Task, model: ModelConfig, hidden: Sequence[int] = (0,), group: str = "all"
    ) -> Entry:
        """Return a row whose candidates are one kind of model on a group of features, in several sizes."""
        selection = self.word_features if LEVELS[task.level].has_tags else self.group(task.level, group)
        features = tuple(feature for feature in selection.features if not feature.family.wide)
        specs = [ModelSpec(task, features, model, size) for size in hidden if features]
        return Entry(row, specs, why_empty(selection, task.level, group))

    def _scores(self, table: str, task: Task, selection: Selection) -> Iterator[Entry]:
        """Yield a row for each numeric feature, taken as a score."""
        for feature in selection.features:
            if feature.family.kind == Kind.NUMBER:
                yield Entry(Row(table, feature.name), [ModelSpec(task, (feature,), self.direct)])

    def _bayes(self, features: Sequence[Feature]) -> ModelSpec:
        """Return Naive Bayes on some word features, with the word prior."""
        return ModelSpec(
            self.task("word", "per"), tuple(dict.fromkeys([*self.word_prior, *features])), self.naive_bayes
        )

    def entries(self) -> Iterator[Entry]:
        """Yield the rows that need no other row's model."""
        if "sentence" in self.config.levels:
            yield from self._sentences()
        if "word" in self.config.levels:
            yield from self._words()

    def _sentences(self) -> Iterator[Entry]:
        for section, model in ("Classification", self.classifier), ("Regression", self.regressor):
            for measure, rate in _SETTINGS:
                row = Row("table2", f"{SENTENCE_MEASURES[measure].title} {rate:.0%}", section)
                yield self._entry(row, self.task("sentence", measure, rate), model, HIDDEN)
        task = self.task("sentence", "nist", 0.3)
        for name, group in _GROUPS.items():
            sizes = HIDDEN if group == "all" else HIDDEN[::3]
            yield self._entry(Row("table3", name), task, self.classifier, sizes, group)
        yield self._entry(Row("table3", "Best single feature"), task, self.direct)
        yield from self._scores("sentence_scores", task, self.group("sentence", "all"))

    def _words(self) -> Iterator[Entry]:
        task, selection = self.task("word", "per"), self.word_features
        features = list(dict.fromkeys([*self.word_prior, *selection.features]))
        for name, patterns in ({"Word prior alone": [WORD]} | _WORD_ROWS).items():
            specs = [self._bayes([feature]) for feature in features if matches(feature.name, patterns)]
            reasons = (reason for absent, reason in selection.left_out.items() if matches(absent, patterns))
            why = next(reasons, "is not selected")
            yield Entry(Row("table4", name), specs, f"This row has no feature: what it has {why}.")
        on_all = (
            [self._bayes([feature for feature in features if not feature.family.wide])] if features else []
        )
        for row in Row("table4", "All"), Row("models", "Naive Bayes"):
            yield Entry(row, on_all, why_empty(selection, "word", "all"))
        for size in HIDDEN:
            yield self._entry(Row("models", f"MLP, {size} hidden units"), task, self.classifier, [size])
        for name in "Pos", "WER", "PER":
            yield self._entry(Row("table5", name), self.task("word", name.lower()), self.classifier, [20])
        yield from self._scores("word_scores", task, selection)
        for feature in features:
            yield Entry(Row("word_bayes", feature.name), [self._bayes([feature])])

    def follow_ups(self, best: Mapping[Row, Fitted]) -> Iterator[Entry]:
        """Yield the rows that are built from the first rows' models."""
        if "word" not in self.config.levels:
            return
        singles = [best[row] for name in _WORD_ROWS if (row := Row("table4", name)) in best]
        top = [
            fitted.spec.features[-1] for fitted in sorted(singles, key=lambda fitted: -fitted.val_iroc)[:3]
        ]
        yield Entry(Row("table4", "Top 3"), [self._bayes(top)] if top else [], "No row above has a feature.")
        if (words := best.get(Row("table5", "PER"))) and (plain := best.get(Row("table3", "All"))):
            yield Entry(Row("table3", POOLED_ROW), [replace(plain.spec, words=words.for_pooling)])
