import gzip
import itertools
import json
import logging
import shutil
import subprocess
import sys

import pytest
import sentencepiece
import torch
import transformers as hf
from filelock import FileLock

import cemt
from cemt.cli import main
from cemt.corpus import Files, read_batches
from cemt.corpus import Tokenizer as Words
from cemt.generation import Translator, decoding
from support.translators import LETTERS, SMALL, build

SOURCES = ["ab ba c", "a", "cab a b c abc", "b b"]
NAMES = {"source_language": "a", "target_language": "b"}
CODES = {"source_language": "fra_Latn", "target_language": "eng_Latn"}
SMALL |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "max_position_embeddings": 64}


# For each kind: its settings, the text that it should read, what its output starts with, and its ends.
KINDS = {
    "t5": (NAMES, "translate a to b: {}", ["<pad>"], ["</s>"]),
    "marian": ({}, "{}", ["<pad>"], ["</s>"]),
    "nllb": (CODES, "fra_Latn{}</s>", ["</s>", "eng_Latn"], ["</s>"]),
    "mbart": ({"source_language": "fr_XX", "target_language": "de_DE"}, "{}</s>fr_XX", ["de_DE"], ["</s>"]),
    "chat": (
        NAMES | {"prompt": "{target_language} {c} {source}"},
        "<turn>b {{c}} {}<stop>\n<turn>",
        [],
        ["<stop>", "</s>"],
    ),
    "plain": (NAMES, "a: {}\nb:", [], ["\n", "</s>"]),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root, threads = tmp_path_factory.mktemp("models"), torch.get_num_threads()
    torch.set_num_threads(1)
    for kind in KINDS:
        torch.manual_seed(0)
        model, tokenizer = build(kind)
        model.generation_config.repetition_penalty = 3.0
        model.save_pretrained(root / kind)
        tokenizer.save_pretrained(root / kind)
    yield root
    torch.set_num_threads(threads)


def forced_scorer(name, text, start, wrapped=False):
    """The log-probabilities of some pieces, by one unpadded pass. `wrapped` text has its special tokens."""
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    model = (hf.AutoModelForSeq2SeqLM if start else hf.AutoModelForCausalLM).from_pretrained(name)

    @torch.no_grad()
    def score(source, pieces):
        read = tokenizer(text.format(source), add_special_tokens=not wrapped).input_ids
        ids = tokenizer.convert_tokens_to_ids([*start, *pieces])
        if start:
            logits = model(torch.tensor([read]), decoder_input_ids=torch.tensor([ids])).logits
        else:
            logits = model(torch.tensor([read + ids])).logits
        steps = logits[0, -len(pieces) - 1 : -1].log_softmax(-1)
        return [step[id].item() for step, id in zip(steps, ids[len(start) :], strict=True)]

    return score


def scorer_of(folders, kind):
    return forced_scorer(folders / kind, *KINDS[kind][1:3], wrapped=kind in ("nllb", "mbart"))


def spelled(hypothesis):
    return "".join(hypothesis.tokens[:-1]).replace("▁", " ").strip()


@pytest.mark.parametrize(
    "search", [{"beams": 1}, {"beams": 3}, {"samples": 3, "temperature": 2, "top_p": 0.9}]
)
@pytest.mark.parametrize("kind", KINDS)
def test_log_probabilities_are_those_of_a_forced_scoring(folders, kind, search, monkeypatch):
    monkeypatch.setattr(decoding, "SCORES_AT_ONCE", 500)
    lists = cemt.generate(folders / kind, SOURCES, max_new_tokens=6, **KINDS[kind][0], **search)
    score = scorer_of(folders, kind)
    for source, hypotheses in zip(SOURCES, lists, strict=True):
        assert len(hypotheses) == search.get("beams", 3)
        for hypothesis in hypotheses:
            forced = [score(source, [*hypothesis.tokens[:-1], end]) for end in KINDS[kind][3]]
            assert any(hypothesis.token_logprobs == pytest.approx(values, abs=1e-4) for values in forced)
            assert hypothesis.score == pytest.approx(sum(hypothesis.token_logprobs), abs=1e-4)
            assert hypothesis.tokens[-1] == "</s>" and set(hypothesis.tokens[:-1]) <= {*LETTERS, "\n"}
            assert hypothesis.text == spelled(hypothesis)
        order = [(hypothesis.features["search_cut_off"], -hypothesis.score) for hypothesis in hypotheses]
        assert order == sorted(order)


@pytest.mark.parametrize("kind", ["nllb", "mbart", "plain"])
def test_a_wide_beam_finds_the_best_of_all_translations(folders, kind):
    score, ends = scorer_of(folders, kind), KINDS[kind][3]
    every = [
        [*letters, end] for n in range(3) for letters in itertools.product(LETTERS, repeat=n) for end in ends
    ]
    lists = cemt.generate(folders / kind, SOURCES[:2], beams=100, max_new_tokens=3, **KINDS[kind][0])
    for source, hypotheses in zip(SOURCES, lists, strict=False):
        best = sorted((sum(score(source, pieces)) for pieces in every), reverse=True)
        distinct = {
            tuple(hypothesis.token_logprobs): hypothesis.score for hypothesis in hypotheses
        }  # Spare beams are copies.
        assert list(distinct.values())[:5] == pytest.approx(best[:5], abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_given_translations_are_scored_in_their_order(folders, kind):
    translations, score = [["b a", "", "c"], ["cab"], ["a"]], scorer_of(folders, kind)
    lists = cemt.generate(folders / kind, ["a b", "c", ""], translations, **KINDS[kind][0])
    assert [[hypothesis.text for hypothesis in hypotheses] for hypotheses in lists] == translations
    assert [[spelled(hypothesis) for hypothesis in hypotheses] for hypotheses in lists] == translations
    for source, hypotheses in zip(["a b", "c", ""], lists, strict=True):
        for hypothesis in hypotheses:
            forced = score(source, [*hypothesis.tokens[:-1], KINDS[kind][3][0]])
            assert hypothesis.token_logprobs == pytest.approx(forced, abs=1e-4)


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize("kind", ["marian", "m2m100"])
def test_sentencepiece_tokenizers_take_their_language_codes(tmp_path, write, kind):
    with (tmp_path / "spm").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(SOURCES), model_writer=file, model_type="char", minloglevel=2
        )
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *LETTERS, ">>de<<", ">>fr<<"]
    spm, vocabulary = (
        str(tmp_path / "spm"),
        str(write("ids", json.dumps({p: n for n, p in enumerate(pieces)}))),
    )
    if kind == "marian":
        tokenizer, text, start = (
            hf.MarianTokenizer(spm, spm, vocabulary, bos_token="<s>"),
            ">>de<< {}</s>",
            ["<pad>"],
        )
        ids = {"decoder_start_token_id": 1, "pad_token_id": 1, "eos_token_id": 2}
        model = hf.MarianMTModel(hf.MarianConfig(vocab_size=10, **SMALL, **ids))
    else:
        tokenizer, text, start = hf.M2M100Tokenizer(vocabulary, spm), "__fr__{}</s>", ["</s>", "__de__"]
        model = hf.M2M100ForConditionalGeneration(hf.M2M100Config(vocab_size=120, **SMALL))
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    options, score = (
        {"source_language": "fr", "target_language": "de"},
        forced_scorer(tmp_path, text, start, True),
    )
    [sampled] = cemt.generate(tmp_path, ["a b"], samples=4, max_new_tokens=5, **options)
    [scored] = cemt.generate(tmp_path, ["a b"], [["c a"]], **options)
    for hypothesis in sampled + scored:
        assert hypothesis.token_logprobs == pytest.approx(score("a b", hypothesis.tokens), abs=1e-4)
        assert hypothesis.text.split() == spelled(hypothesis).split() and set(hypothesis.tokens[:-1]) <= set(
            pieces[4:]
        )


def test_t5_small_translates_with_its_own_log_probabilities():
    name, sources = "google-t5/t5-small", ["The house is small.", "Thank you."]
    try:
        score = forced_scorer(name, "translate English to German: {}", ["<pad>"])
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    lists = cemt.generate(name, sources, beams=2, source_language="English", target_language="German")
    assert lists[0][0].text == "Das Haus ist klein."
    for source, hypotheses in zip(sources, lists, strict=True):
        for hypothesis in hypotheses:
            assert hypothesis.token_logprobs == pytest.approx(score(source, hypothesis.tokens), abs=1e-3)


@pytest.mark.parametrize("kind", ["marian", "chat"])
def test_beams_do_not_depend_on_the_batch(folders, kind):
    options = KINDS[kind][0] | {"beams": 2, "length_penalty": 2.0}
    sources = [source[:5] for source in SOURCES]
    together, alone = (cemt.generate(folders / kind, sources, batch_tokens=n, **options) for n in (999, 1))
    assert [[h.tokens for h in nbest] for nbest in together] == [[h.tokens for h in nbest] for nbest in alone]


def test_samples_follow_their_seed_alone(folders):
    torch.manual_seed(0)
    first, again, other = (cemt.generate(folders / "marian", SOURCES, samples=4, seed=n) for n in (1, 1, 2))
    assert first == again != other
    assert torch.initial_seed() == 0


def test_a_cut_is_marked_although_the_model_would_force_an_end(folders, caplog):
    with caplog.at_level(logging.WARNING, "cemt"):
        [hypotheses] = cemt.generate(folders / "marian", ["a b"], samples=60, max_new_tokens=2, temperature=3)
    marks = [hypothesis.features["search_cut_off"] for hypothesis in hypotheses]
    assert marks == [len(hypothesis.tokens) == 3 for hypothesis in hypotheses] == sorted(marks)
    assert set(marks) == {0, 1} and f"cut off {sum(marks)} of" in caplog.text


@pytest.mark.parametrize(
    ("kind", "sources", "options", "message"),
    [
        ("marian", ["a", "a" * 70], {}, "line 2: this needs 72 tokens, but the model takes 64"),
        ("t5", ["a" * 70], NAMES, "line 1: this needs"),
        ("plain", ["a" * 60], NAMES, "line 1: this needs"),
        ("marian", ["a"], {"hypotheses": [["a" * 70]]}, "line 1: this or its translation"),
        (
            "nllb",
            ["a"],
            CODES | {"target_language": "English"},
            "--target-language .* not 'English'.*eng_Latn",
        ),
        ("chat", ["a"], {}, "needs --target-language"),
        ("t5", ["a"], {"prompt": "translate"}, "must hold {source}"),
        ("t5", ["a"], {"beams": 2, "samples": 2}, "not both"),
        ("t5", ["a"], {"beams": 0}, "--beams must be"),
        ("t5", ["a"], {"temperature": 0.5}, "Give --samples"),
        ("t5", "a", {}, "list of strings"),
        ("t5", ["a"], {"device": "gpu"}, "auto, cpu or cuda"),
        ("t5", ["a"], {"device": "cuda"}, "no CUDA GPU"),
        ("absent", ["a"], {}, "Cannot load the model .*absent"),
    ],
)
def test_bad_input_is_explained(folders, kind, sources, options, message, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(cemt.InputError, match=message):
        cemt.generate(folders / kind, sources, **options)


def test_a_missing_extra_is_named(folders, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(cemt.InputError, match=r"\[hf\]"):
        cemt.generate(folders / "marian", ["a"])


def test_a_model_without_its_tokenizer_is_refused(tmp_path):
    build("t5")[0].save_pretrained(tmp_path)
    with pytest.raises(cemt.InputError, match="tokenizer"):
        cemt.generate(tmp_path, ["a"], **NAMES)


def test_code_that_comes_with_a_model_is_not_run(tmp_path, write):
    write("custom.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    write("config.json", json.dumps({"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}))
    with pytest.raises(cemt.InputError, match="never run"):
        cemt.generate(tmp_path, ["a"])
    assert not (tmp_path / "ran").exists()


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["generate", *map(str, arguments)])
    return stop.value.code


def test_the_command_writes_lists_that_are_read_back(folders, write, capfd):
    source, reference = write("source", "\ufeffa b\r\n\r\nc\r\na b\r\n"), write("reference", "w\nx\ny\nz\n")
    assert run(folders / "marian", "--source", source, "--references", reference, "--beams", 2) == 0
    out, err = capfd.readouterr()
    records = list(map(json.loads, out.splitlines()))
    lists = cemt.generate(folders / "marian", ["a b", "", "c", "a b"], beams=2)
    assert [[cemt.Hypothesis(**h) for h in record["hypotheses"]] for record in records] == lists
    assert [(r["source"], *r["references"]) for r in records] == [
        ("a b", "w"),
        ("", "x"),
        ("c", "y"),
        ("a b", "z"),
    ]
    assert [hypothesis.text for hypothesis in lists[1]] == [""] and not err
    [batch] = read_batches(Files(write("lists", out)), Words("unicode"), labelled=True)
    assert batch.lists.lengths.tolist() == [2, 1, 2, 2]


def test_the_command_scores_several_systems(folders, write, capfd):
    systems = ["--hypotheses", write("one", "b\nc\n"), "--hypotheses", write("two", "a a\n\n")]
    assert run(folders / "marian", "--source", write("source", "a\nb\n"), *systems) == 0
    records = map(json.loads, capfd.readouterr().out.splitlines())
    assert [[h["text"] for h in record["hypotheses"]] for record in records] == [["b", "a a"], ["c", ""]]


@pytest.mark.parametrize("change", [None, "source", "seed", "model"])
def test_a_stopped_run_goes_on_only_if_nothing_changed(folders, write, tmp_path, monkeypatch, change):
    source, output = write("source", "\n".join(SOURCES * 2)), tmp_path / "out" / "lists.gz"
    model = shutil.copytree(folders / "marian", tmp_path / "model")
    command = [model, "--source", source, "--samples", 2, "--batch-tokens", 32]
    output.parent.mkdir()
    translate, windows, stops = Translator.translate, [], [4]

    def watched(self, jobs, first):
        if first in stops:
            raise OSError("stopped")
        windows.append(first)
        return translate(self, jobs, first)

    monkeypatch.setattr(Translator, "translate", watched)
    assert run(*command, "-o", output) == 1 and not output.exists()
    [partial] = output.parent.glob("*.partial")
    partial.write_bytes(partial.read_bytes()[:-9])  # as if killed while writing the second window
    if change == "source":
        write("source", "\n".join([*SOURCES, *SOURCES[::-1]]))
    if change == "model":
        build("marian")[0].save_pretrained(model)
    command += ["--seed", 1] if change == "seed" else []
    stops.clear()
    windows.clear()
    assert run(*command, "-o", output) == 0
    assert windows == ([0, 2, 4, 6] if change else [2, 4, 6])
    assert run(*command, "-o", tmp_path / "undisturbed") == 0
    assert gzip.decompress(output.read_bytes()) == (tmp_path / "undisturbed").read_bytes()
    assert list(output.parent.iterdir()) == [output]


def test_two_runs_cannot_share_an_output(folders, write, tmp_path, capfd):
    with FileLock(tmp_path / ".lists.lock"):
        assert run(folders / "marian", "--source", write("source", "a\n"), "-o", tmp_path / "lists") == 1
    assert "Another run" in capfd.readouterr().err


def test_the_commands_load_no_model_library_for_their_help():
    code = "import sys, cemt.cli; assert not {'torch', 'transformers'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
