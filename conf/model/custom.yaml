# A network of your own, as in +model.network._target_=my_module.Net.
defaults:
  - /network_schema@_here_

learning_rate: 0.005
batches_per_epoch: 64
network:
  _target_: ???
