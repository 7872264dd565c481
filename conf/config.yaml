# The keys, their types and the remaining defaults are in cemt/training/config/.
defaults:
  - schema
  - correctness/sentence: werg
  - correctness/word: per
  - correctness/source_word: source_aligned
  - data: example
  - features: all
  - model: mlp
  - trainer: default
  - logger: tensorboard
  - _self_
  - experiment: none
  - extraction: null
  - override hydra/job_logging: none

level: both
device: auto
seed: 0
cache_dir: outputs/.store

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${job_name:}  # its number and the swept keys, as in 3_features=base,model.hidden=0
  # A run writes its own config.yaml, once it knows that the folder is no other run's.
  output_subdir: null
  callbacks:
    interruption:
      _target_: cemt.training.interruption.Interruption
    sweep_file:
      _target_: cemt.training.job_names.SweepFile
  job:
    name: train
    chdir: false
  help:
    app_name: cemt train
    header: |
      Train a confidence model for machine translation.

        cemt train data=files data.train.source=src.fr data.train.hypotheses=nbest.gz 'data.train.references=[ref.en]'
        cemt train -m features=all,base model.hidden=0,20
    footer: ""
