"""How good confidence estimates are (section 3.3 of the paper). A label is 1 for correct."""

from cemt.metrics.cer import CER, best_mcc_threshold, best_threshold
from cemt.metrics.histogram import Histogram
from cemt.metrics.nce import NCE
from cemt.metrics.roc import IROC
from cemt.metrics.summary import Predictions, Summary
from cemt.metrics.tally import Tally

__all__ = [
    "CER",
    "IROC",
    "NCE",
    "Histogram",
    "Predictions",
    "Summary",
    "Tally",
    "best_mcc_threshold",
    "best_threshold",
]
