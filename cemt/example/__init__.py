"""The bundled example: 10-best lists for model-written French sentences."""

from pathlib import Path

NBEST = Path(__file__).with_name("nbest.jsonl.gz")
