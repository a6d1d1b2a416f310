"""Many tasks against a clock: effort, devices and worker processes."""
