"""Many tasks against a clock: the schedule, the run record and the submission."""
