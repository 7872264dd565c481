measure: wer
