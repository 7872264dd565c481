"""What confidence is for: filtering, highlighting, selecting and completing translations."""
