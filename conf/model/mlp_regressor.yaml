# Predicts the sentence score itself. Words have no score, and get the classifier.
defaults:
  - /mlp_schema@_here_

kind: mlp_regressor
regression: true
