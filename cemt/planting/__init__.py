"""Errors planted in real translations: to learn what a good system never shows, and to test for it."""

from cemt.planting.kinds import KINDS, LEARNED
from cemt.planting.translations import ALL_KINDS, REAL, Planted, plant

__all__ = ["ALL_KINDS", "KINDS", "LEARNED", "REAL", "Planted", "plant"]
