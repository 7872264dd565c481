group: source
