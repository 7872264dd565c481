"""An LLM's words beside its translation: preambles, notes, refusals and leaked tokens."""
