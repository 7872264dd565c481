defaults:
  - /model_schema/mlp_schema@_here_

hidden: 20
