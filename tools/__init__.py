"""Benchmarks and maintenance scripts. They use `solver`, never the reverse."""
