# @package _global_
# The settings of the ready-made model. scripts/multilingual/make.py adds its corpora as data.sets.
defaults:
  - override /data: files
  - override /model: encoder
  - override /correctness/sentence: human
  - override /correctness/word: tags
  - override /correctness/source_word: source_tags

level: all
correctness:
  sentence:
    threshold: 70
data:
  tokenize: unicode
model:
  encoder: sentence-transformers/LaBSE
  revision: 836121a0533e5664b21c7aacc5d22951f2b8b25b
  word_share: 0.45
trainer:
  max_epochs: 2
