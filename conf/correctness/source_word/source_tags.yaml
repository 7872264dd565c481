measure: source_tags
