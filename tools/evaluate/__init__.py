"""Compare settings on the same tasks and seeds, by signals that are denser than pass@2."""
