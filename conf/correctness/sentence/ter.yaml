measure: ter
rate: 0.3
threshold: null
