"""Which floating-point type a device computes in. Weights always stay in float32."""

import os

import torch

from solver.arc.errors import InputError

OVERRIDE = "ARC_SOLVER_PRECISION"  # the environment variable that sets the type
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
# torch's defaults suit long runs: they skip the first steps while the scale falls, and raise it every 2,000.
FIRST_SCALE, GROWTH_STEPS = 2.0**12, 50


def fast_dtype(device: torch.device) -> torch.dtype:
    """A 16-bit type where the hardware has one: emulated, it is far slower than float32."""
    if name := os.environ.get(OVERRIDE):
        if name not in DTYPES:
            raise InputError(f"{OVERRIDE}={name} must be one of {', '.join(DTYPES)}")
        return DTYPES[name]
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    reduced = dtype != torch.float32
    return torch.autocast(device.type, dtype if reduced else None, enabled=reduced)


def loss_scaler(device: torch.device, dtype: torch.dtype) -> torch.amp.GradScaler:
    """For float16. As a run's gradients shrink the scale follows, at the cost of one step in GROWTH_STEPS at most."""
    return torch.amp.GradScaler(device.type, FIRST_SCALE, growth_interval=GROWTH_STEPS, enabled=dtype == torch.float16)
