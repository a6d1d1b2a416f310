"""What the compact model sees of a grid: codes, links and pools. numba, no torch."""
