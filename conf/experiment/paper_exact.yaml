# @package _global_
# The study to the letter: plain SGD, hard labels, and the paper's own 17 word features.
study: true
study_word_features: paper
model:
  optimizer: sgd
  learning_rate: 0.03
  batches_per_epoch: 200
  label_smoothing: 0
