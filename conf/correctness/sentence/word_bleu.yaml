measure: word_bleu
rate: 0.3
threshold: null
