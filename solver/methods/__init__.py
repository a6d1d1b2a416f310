"""A task in, weighted candidate grids out; and the vote among them."""
