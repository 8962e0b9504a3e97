"""Sixteen float32 values as one number inside kernels, with `+`, `-`, `*`, `/`, `min` and `max`.

Numba does not vectorise code that carries values from step to step. LLVM maps this type onto any CPU's vectors.
Numba notices an edit here only once the kernels' own files change.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

WIDTH = 16
intrinsic: Any = extending.intrinsic  # its first argument is numba's, which type checkers cannot know
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _operation(result: Any, build: Callable[..., Any]) -> Callable[..., Any]:
    """The typing and code of `build(builder, *vectors)`. A plain number stands for sixteen of itself."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def spread(value: Any, kind: Any) -> Any:
            if kind == _LANES:
                return value
            first = builder.insert_element(
                _VECTOR(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
            )
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

        return build(builder, *map(spread, values, signature.args))

    return lambda *kinds: (result(*kinds), generate)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """From element `at` on, of a contiguous array of 32-bit values. Integers keep their bits, for `where_less`."""
    return _LANES(array, at), lambda c, builder, s, values: builder.load(_address(c, builder, s, values), align=4)


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, at, _LANES), generate


@intrinsic
def lanes(typing: Any, value: Any) -> Any:
    return _operation(_LANES, lambda builder, vector: vector)(value)


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _operation(_LANES, lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered("<", a, b), x, y))(
        a, b, then, otherwise
    )


@intrinsic
def where_equal(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _operation(_LANES, lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered("==", a, b), x, y))(
        a, b, then, otherwise
    )


@intrinsic
def any_less(typing: Any, a: Any, b: Any) -> Any:
    def build(builder: Any, a: Any, b: Any) -> Any:
        return builder.icmp_unsigned(
            "!=", builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH)), ir.IntType(WIDTH)(0)
        )

    return _operation(types.boolean, build)(a, b)


def _extreme(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _fold(comparison: str) -> Callable[..., Any]:
    def build(builder: Any, vector: Any) -> Any:
        for step in (8, 4, 2, 1):
            others = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ step for lane in range(WIDTH)])
            vector = _extreme(comparison)(builder, vector, builder.shuffle_vector(vector, vector, others))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return build


@intrinsic
def lowest(typing: Any, value: Any) -> Any:
    return _operation(types.float32, _fold("<"))(value)


@intrinsic
def highest(typing: Any, value: Any) -> Any:
    return _operation(types.float32, _fold(">"))(value)


def _define(function: Callable[..., Any], build: Callable[..., Any]) -> None:
    compiled = intrinsic(lambda typing, a, b: _operation(_LANES, build)(a, b))
    overload(function)(lambda a, b: (lambda a, b: compiled(a, b)) if _LANES in (a, b) else None)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(min, _extreme("<"))
_define(max, _extreme(">"))
