"""The study of "The role of positional encodings in the ARC benchmark". docs/studies.md describes it."""
