"""How rows become blocks, and how much memory a block takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tnframe.backend import Backend
from tnframe.decompositions import Decomposition, Network
from tnframe.decompositions.messages import Messages
from tnframe.engine.block import Block
from tnframe.engine.gram import pair_count
from tnframe.features import Encoder, Mode
from tnframe.likelihoods import Likelihood
from tnframe.likelihoods.random import SPAN
from tnframe.tables import Rows

BLOCK_ROWS = 8192
GPU_BLOCK_ROWS = 2**20
# Wide tables get shorter blocks. They must not follow max_memory, which would reorder the sums.
_BLOCK_BYTES = 2**28
_GPU_BLOCK_BYTES = 2**33


@dataclass(frozen=True, eq=False)
class Layout:
    """What a block is built from, besides its rows, and its bytes per row.

    Chains side by side share the `features`, and each has its own `messages`. The `temporaries`
    last only while a block is at work.
    """

    encoder: Encoder
    likelihood: Likelihood
    backend: Backend
    features: int
    messages: int
    temporaries: int
    offset: Any = 0.0
    block_type: type[Block] = Block

    @classmethod
    def of(
        cls,
        encoder: Encoder,
        likelihood: Likelihood,
        backend: Backend,
        decomposition: Decomposition,
        core_shapes: Sequence[tuple[int, ...]],
        offset: Any = 0.0,
    ) -> Self:
        """The layout for networks with cores of these shapes, and an offset for each function."""
        size, modes = np.dtype(backend.dtype).itemsize, encoder.modes
        features = sum(mode.size + _span_size(mode) + 1 for mode in modes) + 2
        messages = 2 * message_entries(decomposition, core_shapes) + 2
        widest = max(max(map(_span_size, modes)), *(math.prod(s[1:]) for s in core_shapes))
        inputs = 8 * len(encoder.maps)
        each = size * features + inputs, size * messages, 32 * widest
        features, messages, temporaries = (
            np.size(offset) * encoder.terms * count for count in each
        )
        return cls(encoder, likelihood, backend, features, messages, temporaries, offset)

    def cuts(self, count: int) -> list[slice]:
        """The blocks of this many rows."""
        on_cpu = self.backend.device == "cpu"
        rows, room = (BLOCK_ROWS, _BLOCK_BYTES) if on_cpu else (GPU_BLOCK_ROWS, _GPU_BLOCK_BYTES)
        fitting = max(room // (self.features + self.messages), 2 * SPAN)
        return block_slices(count, min(rows, fitting))

    def block(self, rows: Rows, first_row: int) -> Block:
        """The block of some rows, the first of which has this number in the whole table."""
        parts = self.encoder, self.likelihood, self.backend, self.offset
        return self.block_type(rows.loaded(), first_row, *parts)


def block_slices(count: int, largest: int) -> list[slice]:
    """Nearly equal blocks that start at multiples of SPAN: one, or else an even number."""
    blocks = 1 if count <= largest // 2 else 2 * math.ceil(count / (2 * largest))
    starts = [round(count * block / blocks / SPAN) * SPAN for block in range(blocks)]
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], count], strict=True)]


def _span_size(mode: Mode) -> int:
    if mode.products is None:
        return pair_count(mode.size)
    first = np.zeros(1, dtype=int)
    return mode.products.coefficients(first, first).shape[1]


def message_entries(decomposition: Decomposition, shapes: Sequence[tuple[int, ...]]) -> int:
    """The size of one row's messages towards the head, found by passing them."""
    network = Network(decomposition, tuple(np.zeros(shape) for shape in shapes))
    messages = Messages([np.zeros((shape[0], 1)) for shape in shapes[:-1]])
    parents = (index for index, children in enumerate(network.topology.children) if children)
    return sum(_entries(tuple(messages.lefts(network, index))) for index in parents)


def _entries(message: Any) -> int:
    return sum(map(_entries, message)) if isinstance(message, tuple) else message.size
