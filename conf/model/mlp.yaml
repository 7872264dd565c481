defaults:
  - /mlp_schema@_here_

hidden: 20
