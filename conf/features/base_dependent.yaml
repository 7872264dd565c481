group: base_dependent
