group: source_target
