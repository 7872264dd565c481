"""Tiny models with the odd tokens and templates of Gemma 3, Llama 3, TranslateGemma and MADLAD-400."""

import pytest
import torch
import transformers as hf
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

import cemt
from cemt.generation import Settings, Translator
from support.translators import CHAT, build, letter_tokenizer

NAMES = {"source_language": "a", "target_language": "b"}
GEMMA = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
GEMMA |= {"num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": 10, "eos_token_id": [1, 4]}
# As TranslateGemma's does, it wants one item with both codes, and looks their names up.
STRUCTURED = (
    "{% set names = {'fr': 'a', 'de': 'b'} %}{% for m in messages %}<turn>{% if m.role == 'user' %}"
    "{% if m.content is string or m.content | length != 1 %}{{ raise_exception('Give one item') }}{% endif %}"
    "{% set item = m.content[0] %}"
    "{{ names[item['source_lang_code']] + names[item['target_lang_code']] + ' ' + item['text'] }}"
    "{% else %}{{ m.content }}{% endif %}<stop>\n{% endfor %}{% if add_generation_prompt %}<turn>{% endif %}"
)


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def prompt_of(folder, source, **settings):
    translator = Translator(folder, Settings(**settings))
    return "".join(translator.tokenizer.convert_ids_to_tokens(translator.prompter.inputs([source])[0]))


def test_a_special_id_past_the_output_layer(tmp_path):
    tokenizer = letter_tokenizer(True, chat_template=CHAT)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<image_soft_token>"]})
    assert tokenizer.convert_tokens_to_ids("<image_soft_token>") == GEMMA["vocab_size"]
    folder = saved(tmp_path, hf.Gemma3ForCausalLM(hf.Gemma3TextConfig(**GEMMA)), tokenizer)
    assert len(cemt.generate(folder, ["a b"], beams=2, max_new_tokens=3, **NAMES)[0]) == 2
    with pytest.raises(cemt.InputError, match="line 2: this has <image_soft_token>, a token that the model"):
        cemt.generate(folder, ["a", "a <image_soft_token>"], **NAMES)


def test_a_template_that_takes_structured_content(tmp_path):
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = hf.Gemma3Config(
        text_config=GEMMA, vision_config=vision | {"image_size": 28}, mm_tokens_per_image=1
    )
    model = hf.Gemma3ForConditionalGeneration(config)
    folder = saved(tmp_path, model, letter_tokenizer(True, chat_template=STRUCTURED))
    codes = {"source_language": "fr", "target_language": "de"}
    assert prompt_of(folder, "c c", **codes).startswith("<turn>ab▁c▁c<stop>")
    [[found]] = cemt.generate(folder, ["c c"], beams=1, max_new_tokens=3, **codes)
    [[scored]] = cemt.generate(folder, ["c c"], [["ab"]], **codes)
    assert found.tokens[-1] == "</s>" and scored.tokens == ["a", "b", "</s>"]
    with pytest.raises(cemt.InputError, match="needs --source-language as a code"):
        cemt.generate(folder, ["c"], target_language="de")
    with pytest.raises(cemt.InputError, match=r"'German'.*Give the languages as its codes"):
        cemt.generate(folder, ["c"], source_language="fr", target_language="German")


def test_a_t5_with_tags_for_the_target_language(tmp_path):
    model, tokenizer = build("t5")
    tokenizer.add_tokens(["<2de>", "<2zh_Hant>"])
    folder = saved(tmp_path, model, tokenizer)
    assert prompt_of(folder, "a b", target_language="zh_Hant") == "<2zh_Hant>▁a▁b</s>"
    with pytest.raises(cemt.InputError, match="codes, not 'German': de, zh_Hant"):
        cemt.generate(folder, ["a"], source_language="English", target_language="German")


@pytest.fixture(scope="module")
def base_model(tmp_path_factory):
    """A model without a chat template, whose stop and line break are one token."""
    pieces = ["</s>", "a", "b", ":", ".", "Ġ", "Ċ", ".Ċ", "ĊĊ", ".ĊĊ"]
    merges = [(".", "Ċ"), (".Ċ", "Ċ"), ("Ċ", "Ċ")]
    tokenizer = Tokenizer(models.BPE({piece: id for id, piece in enumerate(pieces)}, merges))
    words = pre_tokenizers.Split(Regex(r" ?\p{L}+| ?[^\s\p{L}]+\n*|\s+"), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [words, pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    torch.manual_seed(0)
    config = hf.LlamaConfig(**GEMMA | {"eos_token_id": 0, "initializer_range": 0.3})
    model, tokenizer = (
        hf.LlamaForCausalLM(config),
        hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>"),
    )
    return saved(tmp_path_factory.mktemp("base"), model, tokenizer), model, tokenizer


@pytest.mark.parametrize("search", [{"beams": 30}, {"samples": 30}])
def test_any_token_with_a_line_break_ends_the_translation(base_model, search):
    [hypotheses] = cemt.generate(base_model[0], ["a."], max_new_tokens=8, **NAMES, **search)
    for hypothesis in hypotheses:
        assert "\n" not in hypothesis.text and len(hypothesis.tokens) == len(hypothesis.token_logprobs)
        assert "".join(hypothesis.tokens[:-1]).replace("Ġ", " ").strip() == hypothesis.text
    assert any(h.tokens[-2:] == [".", "</s>"] and h.token_logprobs[-1] == 0 for h in hypotheses)


@pytest.mark.parametrize("text", ["ab.", "ab"])
def test_a_given_translation_is_scored_in_the_tokens_of_its_whole_line(base_model, text):
    folder, model, tokenizer = base_model
    prompt, line = (tokenizer(f"a: b\nb:{rest}").input_ids for rest in ("", f" {text}\n"))
    logprobs = model(torch.tensor([line])).logits[0].log_softmax(-1)
    expected = [logprobs[n - 1, line[n]].item() for n in range(len(prompt), len(line))]
    [[scored]] = cemt.generate(folder, ["b"], [[text]], **NAMES)
    assert scored.tokens == ["Ġ", *text, "</s>"]
    assert scored.token_logprobs == pytest.approx(expected + [0] * text.endswith("."), abs=1e-4)
