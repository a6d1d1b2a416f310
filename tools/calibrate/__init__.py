"""Fit the model that ranks candidates and gives their confidence, and check it on any run."""
