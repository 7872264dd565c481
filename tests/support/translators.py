"""Tiny translation models."""

import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

LETTERS = ["▁", "a", "b", "c"]
SMALL = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
}
CHAT = (
    "{% for m in messages %}<turn>{{ m.content }}<stop>\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>{% endif %}"
)


def letter_tokenizer(causal, **more):
    pieces = ["<pad>", "</s>", "<unk>", "<turn>", "<stop>", "\n", *LETTERS]
    tokenizer = Tokenizer(
        models.BPE({piece: id for id, piece in enumerate(pieces)}, [], unk_token="<unk>", fuse_unk=True)
    )
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.Metaspace(prepend_scheme="first"),
        decoders.Metaspace(),
    )
    tokenizer.add_special_tokens(pieces[:5])
    if not causal:
        tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
        more["pad_token"] = "<pad>"
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>", unk_token="<unk>", **more)


def build(kind):
    if kind == "t5":
        ids = {"decoder_start_token_id": 0, "pad_token_id": 0, "eos_token_id": 1}
        config = hf.T5Config(vocab_size=12, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, **ids)
        return hf.T5ForConditionalGeneration(config), letter_tokenizer(False, model_max_length=64)
    if kind == "marian":
        ids = {"decoder_start_token_id": 0, "pad_token_id": 0, "eos_token_id": 1, "forced_eos_token_id": 1}
        return hf.MarianMTModel(
            hf.MarianConfig(vocab_size=10, init_std=0.3, **SMALL, **ids)
        ), letter_tokenizer(False)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *LETTERS]
    if kind == "nllb":
        tokenizer = hf.NllbTokenizer(vocab={piece: id for id, piece in enumerate(pieces)}, merges=[])
        config = hf.M2M100Config(vocab_size=len(tokenizer), init_std=0.3, **SMALL)
        return hf.M2M100ForConditionalGeneration(config), tokenizer
    if kind == "mbart":
        tokenizer = hf.MBartTokenizer(vocab=[(piece, -1.0) for piece in pieces])
        config = hf.MBartConfig(vocab_size=len(tokenizer), init_std=0.3, **SMALL)
        return hf.MBartForConditionalGeneration(config), tokenizer
    ids = {"bos_token_id": 1, "eos_token_id": [1, 4] if kind == "chat" else 1}
    config = hf.GPT2Config(
        vocab_size=10, n_embd=16, n_layer=1, n_head=2, n_positions=64, initializer_range=0.3, **ids
    )
    return hf.GPT2LMHeadModel(config), letter_tokenizer(True, chat_template=CHAT if kind == "chat" else None)
