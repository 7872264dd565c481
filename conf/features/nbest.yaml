group: nbest
