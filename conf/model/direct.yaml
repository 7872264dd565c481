# The one feature that is best on validation data, as a score.
defaults:
  - /model_schema/direct_schema@_here_
