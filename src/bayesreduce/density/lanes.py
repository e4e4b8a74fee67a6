"""A numba type for 16 floats handled at once.

The kernel sums run over many short class segments and keep several rows in registers, which the compiler's
own vectoriser does not manage. LLVM splits these vectors into whatever width the processor has.

numba's cache does not see changes to this file: clear ``__pycache__`` after editing it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from bayesreduce.core.types import Array

WIDTH = 16
HUGE = 1e30  # stands for an infinite squared distance or cost, in single precision
# Callers leave out an intrinsic's first parameter, which type checkers cannot know.
intrinsic: Any = extending.intrinsic


def padded(length: Any) -> Any:
    """The next multiple of `WIDTH`."""
    return -(-length // WIDTH) * WIDTH


def aligned_zeros(rows: int, columns: int, dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(rows * columns + 16, dtype)
    skip = -raw.__array_interface__["data"][0] % 64 // raw.itemsize
    return raw[skip : skip + rows * columns].reshape(rows, columns)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _filled(element: Any, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, WIDTH), [value] * WIDTH)


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), picks))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    index = [context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=["contract"])


def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b, flags=["contract"])


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=["contract"])


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Lanes) and a == b else None)
    lower_builtin(symbol, Lanes, Lanes)(lambda _, builder, __, args: emit(builder, *args))


for _symbol in (operator.add, operator.iadd):
    _define(_symbol, _add)
_define(operator.sub, _subtract)
_define(operator.mul, _multiply)


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """``array[row, column : column + WIDTH]`` of a C-ordered matrix, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Lanes(array.dtype)(array, row, column), emit


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(array, row, column, lanes), emit


@intrinsic
def repeat(_: Any, value: Any, like: Any) -> Any:
    """One number in every lane, in the precision of the array ``like``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        scalar = context.cast(builder, args[0], value, like.dtype)
        first = builder.insert_element(_filled(scalar.type, 0), scalar, ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * WIDTH)

    return Lanes(like.dtype)(value, like), emit


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, __, args: _lesser(builder, *args)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind, name = args[0].type, f"llvm.sqrt.v{WIDTH}f{lanes.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name), args
        )

    return lanes(lanes), emit


@intrinsic
def where_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", args[0], args[1]), args[2], args[3])

    return then(a, b, then, otherwise), emit


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector, half = args[0], WIDTH // 2
        while half:
            vector = combine(builder, vector, _shuffle(builder, vector, [i ^ half for i in range(WIDTH)]))
            half //= 2
        return builder.extract_element(vector, ir.IntType(32)(0))

    return emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _reduction(_add)


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    return lanes.dtype(lanes), _reduction(_lesser)


@intrinsic
def exp2_negative(_: Any, lanes: Any) -> Any:
    """``0.5 ** x`` for x >= 0, to the precision of the type. Past 80 it stays level, clear of subnormals."""
    bits = lanes.dtype.bitwidth
    mantissa, degree = (23, 5) if bits == 32 else (52, 10)
    fit = np.polynomial.Chebyshev.interpolate(lambda x: 0.5**x, degree, domain=[-0.5, 0.5])
    coefficients: Any = fit.convert(kind=np.polynomial.Polynomial).coef.tolist()

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        element, integer = args[0].type.element, ir.IntType(bits)
        x = _lesser(builder, args[0], _filled(element, 80.0))
        # Adding this rounds x to a whole number, which then stands in the low bits.
        rounder = _filled(element, 1.5 * 2.0**mantissa)
        whole = builder.fadd(x, rounder)
        fraction = builder.fsub(x, builder.fsub(whole, rounder))
        value = _filled(element, coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = _add(builder, _multiply(builder, value, fraction), _filled(element, coefficient))
        integers = ir.VectorType(integer, WIDTH)
        exponent = builder.shl(builder.bitcast(whole, integers), _filled(integer, mantissa))
        return builder.bitcast(builder.sub(builder.bitcast(value, integers), exponent), value.type)

    return lanes(lanes), emit
