# Predicts the sentence score itself. Words have no score, and get the classifier.
kind: mlp_regressor
hidden: 20
