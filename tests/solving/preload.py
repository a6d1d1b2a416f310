"""Imported once by the process from which the tests' workers are forked, so that each starts at once."""

import torch

import solver.methods.network.warming
import solver.solving.worker  # noqa: F401
from solver.methods.network.method import warm_up
from solver.programs import warming
from tests.helpers import tiny_model, tuner_of

torch.set_num_threads(1)
warm_up(tuner_of(tiny_model()))
warming.warm_up()
