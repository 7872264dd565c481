# The one feature that is best on validation data, as a score.
defaults:
  - /direct_schema@_here_
