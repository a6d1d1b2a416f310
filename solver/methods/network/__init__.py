"""Test-time training of a vision model."""
