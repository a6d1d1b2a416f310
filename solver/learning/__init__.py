"""One optimisation loop, and offline training, test-time training and prediction built on it."""
