"""Contractions. Rows of the table are always the last axis."""

from collections.abc import Sequence
from functools import lru_cache, reduce

from opt_einsum import contract_expression

from tnframe.backend.base import Array
from tnframe.backend.select import backend_of

_expression = lru_cache(maxsize=1024)(contract_expression)


def contract(equation: str, *operands: Array) -> Array:
    """An einsum with a cached path. For cores: a step over rows would not reach BLAS.

    Parameters
    ----------
    equation : str
    *operands : array
        All on one backend.
    """
    return _expression(equation, *(tuple(operand.shape) for operand in operands))(*operands)


def row_products(factors: Sequence[Array]) -> Array:
    """The Kronecker product in each row.

    Parameters
    ----------
    factors : sequence of arrays of shapes (a, n), (b, n), ...

    Returns
    -------
    array of shape (a·b·..., n)
    """
    return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), -1), factors)


def outer_sum(factors: Sequence[Array], weight: Array) -> Array:
    """Σ_n w_n · a_n ⊗ b_n ⊗ ... ⊗ c_n as one matrix product.

    Parameters
    ----------
    factors : sequence of arrays of shapes (a, n), (b, n), ..., (c, n)
    weight : array of shape (n,)

    Returns
    -------
    array of shape (a·b·..., c)
    """
    smallest = min(range(len(factors)), key=lambda index: len(factors[index]))
    *leading, last = (each * weight if i == smallest else each for i, each in enumerate(factors))
    return backend_of(last).inner(row_products(leading), last)
