measure: source_aligned
