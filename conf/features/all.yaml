group: all
