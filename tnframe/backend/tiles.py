"""A matrix product for compiled code, and the Cholesky factor that is built on it.

BLAS copies both operands before it multiplies, which for thin ones takes as long as the product.
Here a tile of the result stays in vector registers while the operands stream past as they lie.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from tnframe.backend.compiler import kernel

_TARGET = vars(numba.config)["CPU_FEATURES"]  # of NUMBA_CPU_NAME=generic, which has none
LANES = 8 if "+avx512f" in (get_host_cpu_features() if _TARGET is None else _TARGET) else 4
"""A tile's rows, and the columns in each of its three vectors: all that the registers hold."""
RUN = 128
"""How many rows are multiplied at a time, so that their products stay in the first cache."""


def aligned(rows: int, columns: int) -> np.ndarray:
    """Zeros, in rows of whole vectors. One that lay across two cache lines would load slowly."""
    width = max(math.ceil(columns / LANES), 1) * LANES
    buffer = np.zeros(rows * width + LANES)
    start = -buffer.__array_interface__["data"][0] // buffer.itemsize % LANES
    return buffer[start : start + rows * width].reshape(rows, width)


def stored(array: np.ndarray) -> np.ndarray:
    """As writable float64 rows: the one kind of array that the kernels are compiled for."""
    return np.require(array, np.float64, ["C", "A", "W"])


def _tile(vectors: int) -> Any:
    """`multiply` for the tile that starts at (row, column).

    A row or a vector that would cross the edge moves back inside. It then repeats part of another,
    which does no harm since the whole tile is read before any of it is written.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, a, b = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        keep, row, column = arguments[3:]
        vector = ir.VectorType(ir.DoubleType(), LANES)
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f64"
        )

        def places(start: Any, axis: int, count: int, step: int) -> list[Any]:
            last = builder.sub(builder.extract_value(out.shape, axis), start.type(step))
            each = (builder.add(start, start.type(step * number)) for number in range(count))
            return [builder.select(builder.icmp_signed("<", at, last), at, last) for at in each]

        def pointer(array: Any, i: Any, j: Any, kind: Any = vector) -> Any:
            offset = builder.add(
                *map(builder.mul, cgutils.unpack_tuple(builder, array.strides), (i, j))
            )
            return cgutils.pointer_add(builder, array.data, offset, kind.as_pointer())

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        rows, columns = places(row, 0, LANES, 1), places(column, 1, vectors, LANES)
        cells, sums = [pointer(out, i, j) for i, j in product(rows, columns)], []
        kept = builder.fcmp_ordered("!=", keep, keep.type(0))
        for cell in cells:
            start = builder.fmul(spread(keep), builder.load(cell, align=8))
            sums.append(
                cgutils.alloca_once_value(builder, builder.select(kept, start, vector(None)))
            )
        with cgutils.for_range(builder, builder.extract_value(a.shape, 1)) as loop:
            lefts = (spread(builder.load(pointer(a, i, loop.index, vector.element))) for i in rows)
            rights = [builder.load(pointer(b, loop.index, j), align=8) for j in columns]
            for total, pair in zip(sums, product(lefts, rights), strict=True):
                builder.store(builder.call(fused, [*pair, builder.load(total)]), total)
        for total, cell in zip(sums, cells, strict=True):
            builder.store(builder.load(total), cell, align=8)

    def typed(_: Any, out: Any, a: Any, b: Any, keep: Any, row: Any, column: Any) -> Any:
        return numba.void(out, a, b, numba.float64, numba.int64, numba.int64), generate

    return intrinsic(typed)


def _multiply_runs(_: Any, table: Any, target: Any, first: Any, second: Any) -> Any:
    """table[target, :RUN] = table[first, :RUN] * table[second, :RUN], in the widest vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        stride, lanes = (
            builder.extract_value(array.strides, 0),
            ir.VectorType(ir.DoubleType(), LANES),
        )
        out, *factors = (
            cgutils.pointer_add(builder, array.data, builder.mul(stride, row), lanes.as_pointer())
            for row in arguments[1:]
        )
        for at in ([ir.IntType(64)(n)] for n in range(RUN // LANES)):
            values = (builder.load(builder.gep(f, at), align=8) for f in factors)
            builder.store(builder.fmul(*values), builder.gep(out, at), align=8)

    return numba.void(table, numba.int64, numba.int64, numba.int64), generate


multiply_runs: Any = intrinsic(_multiply_runs)
_narrow_tile, _middle_tile, _wide_tile = map(_tile, (1, 2, 3))
_READ = numba.types.Array(numba.float64, 2, "A", readonly=True)


def _with_one_signature(function: Callable[..., None]) -> Any:
    return kernel(function, numba.void(numba.float64[:, :], _READ, _READ, numba.float64))


@_with_one_signature
def multiply(out: np.ndarray, a: np.ndarray, b: np.ndarray, keep: float) -> None:
    """out = keep·out + a @ b. It is fast if `out` and `b` are stored by rows."""
    (rows, columns), column = out.shape, 0
    if a.shape != (rows, len(b)) or b.shape[1] != columns:
        raise ValueError("The shapes of a matrix product do not match.")
    if columns < LANES or out.strides[1] != 8 or b.strides[1] != 8:
        for i in range(rows):
            for j in range(columns):
                total = keep * out[i, j] if keep else 0.0
                for k in range(len(b)):
                    total += a[i, k] * b[k, j]
                out[i, j] = total
        return
    while column < columns:
        # A last vector on its own could move back into the tile before it.
        left = -((column - columns) // LANES)
        vectors = 2 if left == 4 else min(left, 3)
        for row in range(0, rows, LANES):
            if vectors == 3:
                _wide_tile(out, a, b, keep, row, column)
            elif vectors == 2:
                _middle_tile(out, a, b, keep, row, column)
            else:
                _narrow_tile(out, a, b, keep, row, column)
        column += vectors * LANES


@kernel
def cholesky(matrix: np.ndarray, blocks: np.ndarray, upper: np.ndarray) -> bool:
    """Set `upper` to U, with UᵀU = matrix + blockdiag(blocks). False if that is not positive."""
    size, width = len(matrix), blocks.shape[1]
    for start in range(0, size, LANES):
        stop = min(start + LANES, size)
        for i in range(start, stop):
            source, target = matrix[i, start:], upper[i, start:]
            for j in range(len(target)):
                target[j] = source[j]
            for j in range(i % width, width):
                upper[i, i - i % width + j] += blocks[i // width, i % width, j]
        multiply(
            upper[start:stop, start:], upper[:start, start:stop].T, upper[:start, start:], -1.0
        )
        for i in range(start, stop):
            row = upper[i, i:]
            for k in range(start, i):
                factor, earlier = upper[k, i], upper[k, i:]
                for j in range(len(row)):
                    row[j] += factor * earlier[j]
            if not row[0] < 0:
                return False
            scale = -1 / math.sqrt(-row[0])
            for j in range(len(row)):
                row[j] *= scale
            for j in range(i):
                upper[i, j] = 0.0
    return True
