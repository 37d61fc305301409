"""Contractions. Rows of the table are always the last axis."""

from collections.abc import Sequence
from functools import lru_cache, reduce

from opt_einsum import contract_expression

from tnframe.backend.base import Array
from tnframe.backend.select import backend_of

_expression = lru_cache(maxsize=1024)(contract_expression)


def contract(equation: str, *operands: Array) -> Array:
    """An einsum on one backend, with a cached path. For cores: one over rows would miss BLAS."""
    return _expression(equation, *(tuple(operand.shape) for operand in operands))(*operands)


def row_products(factors: Sequence[Array]) -> Array:
    """The Kronecker product in each row: from shapes (a, n), (b, n), ... to (a·b·..., n)."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), -1), factors)


def outer_sum(factors: Sequence[Array], weight: Array) -> Array:
    """Σ_n w_n · a_n ⊗ b_n ⊗ ... ⊗ c_n as one matrix product.

    The factors are (a, n), (b, n), ..., (c, n), the weight is (n,), and the sum is (a·b·..., c).
    """
    smallest = min(range(len(factors)), key=lambda index: len(factors[index]))
    *leading, last = (each * weight if i == smallest else each for i, each in enumerate(factors))
    return backend_of(last).inner(row_products(leading), last)
