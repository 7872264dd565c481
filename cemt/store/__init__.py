"""Features and labels on disk, computed once, and the random cache that feeds them to training."""

from cemt.store.dataset import Dataset
from cemt.store.entries import Store
from cemt.store.examples import Examples, Table
from cemt.store.resource_plans import ResourcePlan, ResourcePlanner
from cemt.store.shards import Shard, spool, store_corpus

__all__ = [
    "Dataset",
    "Examples",
    "ResourcePlan",
    "ResourcePlanner",
    "Shard",
    "Store",
    "Table",
    "spool",
    "store_corpus",
]
