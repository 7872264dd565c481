measure: nist
rate: 0.3
threshold: null
