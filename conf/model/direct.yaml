# The one feature that is best on validation data, as a score.
kind: direct
