group: base
