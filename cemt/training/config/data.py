"""The keys under `data` and `resources`: which files a run reads, and how."""

import re
from dataclasses import asdict, dataclass, field, fields
from typing import Any, cast

from omegaconf import OmegaConf

from cemt.checks import Checker, Languages
from cemt.corpus import Files
from cemt.corpus.formats import FORMATS
from cemt.corpus.judgements import Judgements
from cemt.corpus.subwords import SUBWORDS
from cemt.endings import format_named
from cemt.errors import InputError
from cemt.ready_made import READY_MADE
from cemt.training.config.values import as_strings, check_choice, check_range

SPLITS = "train", "val", "test"


@dataclass
class SplitFiles:
    """The files of one split. All but `source` may be lists."""

    source: str | None = None
    hypotheses: Any = None
    references: Any = None
    scores: Any = None  # people's ratings, or a metric's
    tags: Any = None
    source_tags: Any = None


@dataclass
class Columns:
    """Which column of a table holds what, where the names do not say. An empty name stands for none."""

    source: str | None = None
    translation: str | None = None
    reference: Any = None  # one name, or a list
    key: str | None = None
    document: str | None = None
    system: str | None = None
    rank: str | None = None
    score: str | None = None  # the system's total
    rating: str | None = None
    tags: str | None = None
    source_tags: str | None = None


@dataclass
class Corpus:
    """The keys that each corpus of a run may set for itself."""

    name: str = "files"  # or a public data set
    pair: str | None = None  # the languages, as in ro-en
    source_language: str | None = None  # a BCP 47 tag; by default, it is identified from the text
    target_language: str | None = None
    root: str | None = None  # where the data set's archives are, if they are not to be downloaded
    train: SplitFiles = field(default_factory=SplitFiles)
    val: SplitFiles = field(default_factory=SplitFiles)
    test: SplitFiles = field(default_factory=SplitFiles)
    format: str | None = None
    nbest: int | None = None  # how many lines make a list, in a file without ids
    columns: Columns = field(default_factory=Columns)
    subwords: str | None = None  # the kind of pieces that plain lines, a table or JSON Lines are in
    swap_check: bool = True  # whether to refuse references that are nearer the source than the hypotheses
    encoding: str = "utf-8"
    top: int | None = None
    standardise_ratings: bool = False  # whether they become z-scores, by those of the training split

    def check(self, key: str) -> None:
        """Refuse values that are out of range or contradict each other. `key` is where the corpus is set."""
        Checker.named(self.source_language, self.target_language)
        check_range(f"{key}.nbest", self.nbest, 1)
        check_range(f"{key}.top", self.top, 1)
        if self.format is not None:
            check_choice(f"{key}.format", self.format, FORMATS)
        if self.subwords is not None:
            check_choice(f"{key}.subwords", self.subwords, SUBWORDS)
        check_choice(f"{key}.name", self.name, ("files", "mlqe_pe"))
        if (self.pair or self.is_public) and not re.fullmatch(r"\w+-\w+", self.pair or ""):
            raise InputError(f"{key}.pair must name two languages, as in {key}.pair=ro-en.")
        if self.is_public and not self.train == self.val == self.test == SplitFiles():
            raise InputError("data=mlqe_pe brings its own splits. For files of your own, give data=files.")
        if self.root and not self.is_public:
            raise InputError(
                f"{key}.root is where MLQE-PE's archives are. Give data=mlqe_pe, or leave it out."
            )
        for split in SPLITS:
            files = getattr(self, split)
            needed = split == "train" or any(vars(files).values())
            if needed and not self.is_public and not as_strings(files.hypotheses):
                raise InputError(f"{key}.{split}.hypotheses must name a file, or one for each system.")

    @property
    def languages(self) -> Languages:
        """The languages that the config names."""
        return Languages(self.source_language, self.target_language)

    @property
    def is_public(self) -> bool:
        """Whether it is a public data set, which brings its own files."""
        return self.name != "files"

    def judgements(self, split: str) -> Judgements:
        """Return the files of people's labels for a split."""
        files = getattr(self, split)
        return Judgements(
            *(tuple(as_strings(names)) for names in (files.scores, files.tags, files.source_tags))
        )

    def files(self) -> dict[str, Files]:
        """Return the files of each split that is given."""
        systems = {split: names for split in SPLITS if (names := as_strings(getattr(self, split).hypotheses))}
        columns = {role: as_strings(names) for role, names in vars(self.columns).items() if names is not None}
        # Where some splits are named as tables and others are not, the columns are those of the tables.
        tables = [
            split for split, names in systems.items() if format_named(names[0]) in ("csv", "tsv", "xlsx")
        ]
        return {
            split: Files(
                hypotheses=names[0],
                source=getattr(self, split).source,
                references=tuple(as_strings(getattr(self, split).references)),
                format=self.format,
                encoding=self.encoding,
                top=self.top,
                nbest=self.nbest,
                other_systems=tuple(names[1:]),
                columns=columns if split in tables or not tables else {},
                subwords=self.subwords,
                swap_check=self.swap_check,
                languages=self.languages,
            )
            for split, names in systems.items()
        }


def key_of(corpus_name: str) -> str:
    """Return the key under which a corpus is set. The only corpus of a run has no name."""
    return f"data.sets.{corpus_name}" if corpus_name else "data"


@dataclass
class Data(Corpus):
    """One corpus, or the defaults of several `sets`; and the keys that hold for all corpora."""

    sets: Any = None  # the keys of each `Corpus`, by its name
    folds: int | None = None
    tokenize: str | None = None  # by default `unicode`, or `none` for tags of space-separated tokens
    lowercase: bool = True
    word_sample: int = 9  # hypotheses of each list, beside the first, whose words are trained on
    sentence_sample: int = 99  # as many, for a sentence model that needs no words

    def __post_init__(self) -> None:
        check_range("data.folds", self.folds, 2)
        check_range("data.word_sample", self.word_sample, 0, 1_000_000)
        check_range("data.sentence_sample", self.sentence_sample, 0, 1_000_000)
        check_choice("data.tokenize", self.tokenize or "unicode", ("unicode", "none"))
        if isinstance(self.sets, list):
            self.sets = {str(number): keys for number, keys in enumerate(self.sets, 1)}
        if self.sets:
            self._check_sets()
        for name, corpus in self.corpora().items():
            corpus.check(key_of(name))
            if self.folds and (corpus.is_public or "test" in corpus.files()):
                raise InputError(
                    f"data.folds tests on the training sources. Leave out either it or {key_of(name)}.test."
                )

    def _check_sets(self) -> None:
        if not isinstance(self.sets, dict) or not all(isinstance(keys, dict) for keys in self.sets.values()):
            raise InputError(
                "data.sets needs each corpus' keys, as in +data.sets.news.train.hypotheses=FILE."
            )
        if not self.train == self.val == self.test == SplitFiles():
            raise InputError(
                "With data.sets, each corpus names its own files. Leave out data.train and the like."
            )
        for name in self.sets:
            if not re.fullmatch(r"\w[\w-]*", str(name)):
                raise InputError(
                    f"Name the corpus {name!r} in data.sets with letters, digits, _ and - alone."
                )

    def corpora(self) -> dict[str, Corpus]:
        """Return each corpus by its name. One of several takes the keys that it does not set from `data`."""
        shared = {key.name: value for key in fields(Corpus) if (value := asdict(self)[key.name]) is not None}
        return {
            str(name): cast(Corpus, OmegaConf.to_object(OmegaConf.merge(Corpus, shared, keys)))
            for name, keys in (self.sets or {}).items()
        } or {"": self}


@dataclass
class ResourceFiles:
    """What features may draw on beside the labelled data."""

    bitext: Any = None  # [source, target]
    lm: str | None = None
    wordnet: str | None = None  # a folder
    encoder: str | None = None  # a Hugging Face model's name or folder
    network: str | None = None  # a saved model that model=encoder trained, or `multilingual`

    def __post_init__(self) -> None:
        if self.encoder in READY_MADE:
            raise InputError(
                f"{self.encoder} is a model of cemt's. Give it as resources.network={self.encoder}."
            )
        self.bitext = as_strings(self.bitext)
        if len(self.bitext) not in (0, 2):
            raise InputError(
                "resources.bitext must name two files, as in 'resources.bitext=[corpus.fr,corpus.en]'."
            )
