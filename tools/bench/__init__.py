"""Benchmarks. Each compares things that it times in the same run."""
