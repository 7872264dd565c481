"""Training the network of `model=encoder`. Its outputs are then features, which `learners.encoder` reads."""
