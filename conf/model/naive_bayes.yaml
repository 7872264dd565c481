defaults:
  - /naive_bayes_schema@_here_

bins: 20
discount: 0.5
