# MLQE-PE's train, dev and test20 for one language pair, judged by its annotators' ratings and tags.
defaults:
  - override /correctness/sentence@_global_.correctness.sentence: human
  - override /correctness/word@_global_.correctness.word: tags
  - override /correctness/source_word@_global_.correctness.source_word: source_tags

name: mlqe_pe
pair: ???
tokenize: none
