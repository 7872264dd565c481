# @package _global_
# A network over a pretrained multilingual encoder, which judges all levels together.
defaults:
  - /encoder_schema@model

trainer:
  max_epochs: 3
