"""Follows a folder as TensorBoard does, and prints its scalars as JSON for each line of input."""

import json
import sys

from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

events = EventAccumulator(sys.argv[1])
for _ in sys.stdin:
    events.Reload()
    scalars = {
        tag: [
            (event.step, make_ndarray(event.tensor_proto).item()) for event in events.Tensors(tag)
        ]
        for tag in events.Tags()["tensors"]
    }
    print(json.dumps(scalars), flush=True)
