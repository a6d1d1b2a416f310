"""The extended language: composed attributes, sketches and further actions, for searches that have the time."""
