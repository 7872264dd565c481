"""The translation system: its quality, and its speed beside NLTK's StackDecoder on the same tables."""

import math
from functools import partial
from pathlib import Path

import kenlm
import numpy as np
import sacrebleu
from nltk.translate import PhraseTable, StackDecoder
from timing import call, data_folder, figure, row, timed

from cemt.corpus import Vocabulary
from cemt.corpus.sentences import read_all_lines
from cemt.corpus.subwords import restore
from cemt.smt import System, VowelRestorer, remove_vowels
from cemt.smt.decoder import estimates
from cemt.smt.sources import Sources

CAPTIONS = data_folder() / "multi30k-fr-en"
TRAIN, VAL = (CAPTIONS / "train.fr.gz", CAPTIONS / "train.en.gz"), (CAPTIONS / "val.fr", CAPTIONS / "val.en")
TEST = CAPTIONS / "test2016.fr", CAPTIONS / "test2016.en"
PEER_SENTENCES = 3


class PeerModel:
    """Our language model, read by KenLM, as NLTK's decoder calls one."""

    def __init__(self, path: Path, weight: float) -> None:
        self.model, self.weight = kenlm.Model(str(path)), weight * math.log(10)

    def probability(self, phrase: tuple[str, ...]) -> float:
        """Return 0. NLTK asks this about source phrases, which a target model cannot score."""
        return 0.0

    def probability_change(self, hypothesis, phrase: tuple[str, ...]) -> float:
        """Return the weighted log-probability of a phrase after a hypothesis."""
        if not hasattr(hypothesis, "state"):
            hypothesis.state = kenlm.State()
            self.model.BeginSentenceWrite(hypothesis.state)
            hypothesis.state = self._after(hypothesis.state, hypothesis.translation_so_far())[1]
        return self.weight * self._after(hypothesis.state, phrase)[0]

    def _after(self, state, words) -> tuple[float, object]:
        total = 0.0
        for word in words:
            total, state = total + self.model.BaseScore(state, word, after := kenlm.State()), after
        return total, state


def peer(system: System, texts, scratch: Path) -> tuple[StackDecoder, list[list[str]]]:
    """Return NLTK's decoder with cemt's phrase options for these sentences, and their words."""
    cut = system.lm.tokenizer.cut(texts)
    vocabulary = Vocabulary()
    sentences = cut.encode(vocabulary)
    targets = list(system.lm.vocabulary)
    words = np.array(list(vocabulary), object)[sentences.tokens]
    options = Sources.of(texts, cut, system.table, system.rules, system.lm, len(targets)).options
    table, seen = PhraseTable(), set()
    for i, score in enumerate(estimates(options.phrases, system.lm, system.weights)[0]):
        source = tuple(words[options.starts[i] :][: options.lengths[i]])
        target = tuple(
            targets[word] if word < len(targets) else source[0] for word in options.phrases.words[i]
        )
        if (source, target) not in seen:
            table.add(source, target, score)
            seen.add((source, target))
    system.lm.write_arpa(scratch / "lm.arpa")
    decoder = StackDecoder(table, PeerModel(scratch / "lm.arpa", system.weights["lm"]))
    decoder.distortion_factor = math.exp(min(system.weights["distortion"], -0.1) * 3)
    return decoder, [sentence.tolist() for sentence in np.split(words, sentences.offsets[1:-1])]


def translation(scratch: Path) -> None:
    """Time training, tuning and translating, and translate a few sentences beside NLTK."""
    seconds, system = timed(partial(System.train, *TRAIN), 2)
    figure("Training a system on 29,000 pairs", f"{seconds:.1f} s")
    seconds, system = timed(partial(system.tuned, *VAL), 1)
    figure("Tuning it on 1,014", f"{seconds:.1f} s")
    sources, references = map(restore, read_all_lines(TEST, "utf-8"))
    seconds, translations = timed(partial(system.translate, TEST[0]), 3)
    bleu = sacrebleu.corpus_bleu(translations, [references.to_pylist()], force=True).score
    words = len(TEST[0].read_text().split())
    figure(f"Translating `test2016`, at {bleu:.1f} BLEU", f"{words / seconds:,.0f} words/s")
    system.save(scratch / "system")
    seconds, _ = timed(partial(call, "cemt", "smt", "translate", scratch / "system", "--source", TEST[0]), 3)
    figure("The same by `cemt smt translate`, from process start", f"{words / seconds:,.0f} words/s")

    decoder, sentences = peer(system, sources[:PEER_SENTENCES], scratch)
    theirs, _ = timed(lambda: list(map(decoder.translate, sentences)), 1)
    ours, _ = timed(partial(system.translate, sources[:PEER_SENTENCES].to_pylist()))
    row(f"Translating {PEER_SENTENCES} sentences, a beam of 100", "NLTK `StackDecoder`", theirs, ours)


def vowels(scratch: Path) -> None:
    """Time learning to restore vowels, and count the words that come out wrong."""
    expected = restore(*read_all_lines(TEST[1:], "utf-8")).to_pylist()
    text = restore(*read_all_lines(TRAIN[1:], "utf-8")).to_pylist()
    without_vowels = list(map(remove_vowels, expected))
    seconds, restored = timed(lambda: VowelRestorer.train(text).restore(without_vowels), 2)
    wrong = np.array(" ".join(restored).split()) != np.array(" ".join(expected).split())
    figure(f"Learning and restoring vowels, {wrong.mean():.2%} of words wrong", f"{seconds:.2f} s")
