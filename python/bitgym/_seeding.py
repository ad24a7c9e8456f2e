"""From Gymnasium's seeds, which may be of any size, to the 64 bits of an episode's."""

import hashlib
from typing import Any

import numpy as np

from . import _checks

ASSIGNED = -1
"""Gymnasium's `np_random_seed` once a generator has been assigned to `np_random`."""


def checked(seed: Any) -> int | None:
    """Return the seed of a reset as an `int`, or None."""
    return None if seed is None else _checks.integer("seed", seed, high=None)


def narrowed(seed: int) -> int:
    """Return a seed of 64 bits. A longer one, such as Gymnasium draws, is hashed."""
    if seed <= _checks.MAX_SEED:
        return seed
    digest = hashlib.blake2b(f"{seed:x}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def for_slots(first: int, count: int) -> list[int]:
    """Return `first + i` for each slot `i`. Seeds of 64 bits wrap around, as they do in Rust."""
    if first > _checks.MAX_SEED:
        return list(range(first, first + count))
    return [(first + slot) & _checks.MAX_SEED for slot in range(count)]


def drawn(generator: np.random.Generator) -> int:
    """Return a seed from a generator."""
    return int(generator.integers(2**64, dtype=np.uint64))
