"""Draw programs from the search's language and run them, to make training tasks. docs/sampling.md describes it."""
