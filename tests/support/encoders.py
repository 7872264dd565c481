"""A tiny encoder, and comparing its features."""

import pyarrow as pa
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from support.judgements import BAD, GOOD


def tiny(folder, seed=0):
    torch.manual_seed(seed)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *GOOD, *BAD, "##s", "."]
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=32, **sizes)).save_pretrained(folder)
    BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    return folder


def compare(encoder, *pairs):
    return encoder.compare(*(pa.array(side, pa.string()) for side in zip(*pairs, strict=True)))
