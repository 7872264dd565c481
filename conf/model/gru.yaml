# A bidirectional tagger over the word features. Sentences get the MLP, which pools its probabilities.
defaults:
  - /network_schema@_here_

kind: gru
levels: [word, source_word]
hidden: 32
batches_per_epoch: 64
regularisation: 0.5
network:
  _target_: cemt.models.networks.gru.GRUTagger
  hidden: ${model.hidden}
  layers: 1
  dropout: 0.1
