"""Processes and devices. It knows nothing of ARC."""
