measure: chrf
rate: 0.3
threshold: null
