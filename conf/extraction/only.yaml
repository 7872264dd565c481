# @package _global_
# Fill the store for a run, in extraction.jobs parts, and train nothing.
extraction:
  only: true

hydra:
  sweeper:
    params:
      extraction.job: range(${extraction.jobs})
