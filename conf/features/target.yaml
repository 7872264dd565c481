group: target
