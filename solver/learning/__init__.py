"""The optimisation loop that offline and test-time training share, and prediction."""
