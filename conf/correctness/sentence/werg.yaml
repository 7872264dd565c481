measure: werg
rate: 0.3
threshold: null
