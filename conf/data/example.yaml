# The bundled French-English 10-best lists.
train:
  hypotheses: ${example:}
