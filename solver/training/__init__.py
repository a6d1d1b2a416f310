"""The offline run: its data, checkpoints and ranks."""
