"""Models. Scoring an MLP needs NumPy alone; torch and Lightning are in files of their own."""

from cemt.models.calibration import Calibration
from cemt.models.head import Head, Validation
from cemt.models.head_kinds import HEADS
from cemt.models.mlp import MLP
from cemt.models.model import Model
from cemt.models.predictor import Predictor
from cemt.models.scaler import Scaler

__all__ = ["HEADS", "MLP", "Calibration", "Head", "Model", "Predictor", "Scaler", "Validation"]
