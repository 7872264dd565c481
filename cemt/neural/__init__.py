"""Pretrained models, and the network over a pretrained multilingual encoder that `model=encoder` trains.

A *piece* is one of the encoder's subword tokens, and its *states* are its vectors in some of the encoder's
layers. A *passage* is a run of source sentences with the run of target sentences that translates it.

    text ─► pieces ─► encoder ─► passages ─► batches ─► network ─► a logit for the text and for each word
"""
