"""Turning packed observations into planes, on any device."""

import torch
from torch import Tensor

from .._task import Task


def unpack(packed: Tensor, task: Task) -> Tensor:
    """Return the `uint8` planes `[..., C, H, W]` that `obs="packed"` holds as `[..., B, 1, bytes]`.

    Packed planes are several times smaller, so store and move those, and unpack on the device.
    """
    packed, spaces = torch.as_tensor(packed), task._description["spaces"]
    height, width = spaces["size"]["height"], spaces["size"]["width"]
    counts = [plane["high"].bit_length() for plane in spaces["layout"]["planes"]]
    shape = (sum(counts), 1, (height * width + 7) // 8)
    if packed.shape[-3:] != shape or packed.dtype != torch.uint8:
        found = f"{packed.dtype} of the shape {tuple(packed.shape)}"
        raise ValueError(f"packed planes are uint8 and end in the shape {shape}, but got {found}")
    shifts = torch.arange(8, dtype=torch.uint8, device=packed.device)
    bits = ((packed.squeeze(-2).unsqueeze(-1) >> shifts) & 1).flatten(-2)[..., : height * width]
    planes = [
        (own << shifts[:count, None]).sum(-2, dtype=torch.uint8)
        for count, own in zip(counts, bits.split(counts, -2), strict=True)
    ]
    return torch.unflatten(torch.stack(planes, -2), -1, (height, width))
