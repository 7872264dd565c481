kind: naive_bayes
bins: 20
discount: 0.5
