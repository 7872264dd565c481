# Your own files. A split that is not given is a seeded tenth of the training sources.
train:
  hypotheses: ???
