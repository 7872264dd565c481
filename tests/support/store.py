"""Examples in a store."""

import numpy as np

from cemt.corpus import Tokenizer
from cemt.features import Inputs
from cemt.store import Dataset, Examples, ResourcePlanner, Shard, Store, store_corpus


def examples_of(folder, files, whole, sample):
    shards = store_corpus(Store(folder), files, Tokenizer())
    data = Dataset(shards)
    every = np.ones(len(data), bool)
    plan = ResourcePlanner(data, data.store, Tokenizer()).plan(every, ~every)
    samples = {"word": sample, "sentence": sample + 1}
    return Examples(data, Inputs.of(map(Shard.batch, shards)), plan, every & whole, samples), every
