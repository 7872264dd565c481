group: base_independent
