group: single
