"""The paper's tables and figures, and their replication from parallel text."""
