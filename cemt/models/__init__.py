"""Models. What scoring needs is NumPy alone; torch and Lightning are in files of their own."""

from cemt.models.calibration import Calibration
from cemt.models.head import HEADS, Head, Validation
from cemt.models.model import Model
from cemt.models.network import Network, Scaler
from cemt.models.predictor import Predictor

__all__ = ["HEADS", "Calibration", "Head", "Model", "Network", "Predictor", "Scaler", "Validation"]
