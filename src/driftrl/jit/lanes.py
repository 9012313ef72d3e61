"""A short row of single-precision numbers as one value, which the processor works on at once.

The compiler unrolls a short loop instead of vectorising it, and so makes it several times slower.
`Lanes` has arithmetic, comparisons that give 0 or 1, and indexing. In plain Python it is an array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

Lanes = Any
_extending: Any = extending
_types: Any = types
_cgutils: Any = cgutils
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)


def load(field: Any, row: int = 0) -> Lanes:
    """From a float32 field of a record, which is one row or several."""
    return np.atleast_2d(field)[row].copy()


def store(field: Any, value: Lanes, row: int = 0) -> None:
    np.atleast_2d(field)[row] = value


def larger(first: Lanes, second: Lanes) -> Lanes:
    return np.maximum(first, second)


def smaller(first: Lanes, second: Lanes) -> Lanes:
    return np.minimum(first, second)


def root(value: Lanes) -> Lanes:
    return np.sqrt(value)


def total(value: Lanes) -> float:
    return float(value.sum())


def any_of(value: Lanes) -> bool:
    return bool(value.any())


class _LanesType(_types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width, self.vector = width, ir.VectorType(_FLOAT, width)
        super().__init__(f"lanes({width})")


@_extending.register_model(_LanesType)
class _Model(_extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


def _lowered(function: Any, typer: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """`typer` gives the result's type, or None for other arguments. `emit` writes the code."""

    def typed(_: Any) -> Callable[..., Any]:
        return typer

    _extending.type_callable(function)(typed)
    _extending.lower_builtin(function, _types.VarArg(_types.Any))(emit)


def _row_type(field: Any) -> _LanesType | None:
    is_row = isinstance(field, _types.NestedArray) and field.dtype == _types.float32
    return _LanesType(field.shape[-1]) if is_row else None


def _row_address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of a field and, if there is a second argument, of that row."""
    first = context.make_array(kinds[0])(context, builder, values[0]).data
    width = kinds[0].shape[-1]
    if len(values) > 1:
        row = context.cast(builder, values[1], kinds[1], _types.intp)
        first = builder.gep(first, [builder.mul(row, row.type(width))])
    return builder.bitcast(first, ir.VectorType(_FLOAT, width).as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _row_address(context, builder, signature.args, values)
    return builder.load(address, align=4, typ=signature.return_type.vector)


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = _row_type(signature.args[0])
    value = _spread(context, builder, values[1], signature.args[1], kind)
    builder.store(value, _row_address(context, builder, signature.args[::2], values[::2]), align=4)
    return context.get_dummy_value()


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Any) -> Any:
    """A number stands for that number in every lane."""
    if isinstance(given, _LanesType):
        return value
    number = context.cast(builder, value, given, _types.float32)
    first = builder.insert_element(kind.vector(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, kind.width)(None))


def _common_type(first: Any, second: Any) -> _LanesType | None:
    kinds = {each for each in (first, second) if not isinstance(each, _types.Number)}
    return kinds.pop() if len(kinds) == 1 and isinstance(*kinds, _LanesType) else None  # type: ignore[call-arg]


def _lane_by_lane(function: Any, operation: Callable[[Any, Any, Any], Any]) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = zip(values, signature.args, strict=True)
        first, second = (_spread(context, builder, *each, signature.return_type) for each in both)
        return operation(builder, first, second)

    _extending.type_callable(function)(lambda _: _common_type)
    for kinds in (_LanesType, _LanesType), (_LanesType, _types.Number), (_types.Number, _LanesType):
        _extending.lower_builtin(function, *kinds)(emit)


def _emit_root(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.return_type
    shape = ir.FunctionType(kind.vector, [kind.vector])
    name = f"llvm.sqrt.v{kind.width}f32"
    return builder.call(_cgutils.get_or_insert_function(builder.module, shape, name), values)


def _emit_total(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Halves are added in a fixed order, so that every processor gives the same sum."""
    (value,), width = values, signature.args[0].width
    while width > 1:
        half = 1 << (width - 1).bit_length() - 1
        places = [min(place, width) for place in range(2 * half)]
        low, high = (
            builder.shuffle_vector(value, value.type(None), ir.VectorType(_INDEX, half)(each))
            for each in (places[:half], places[half:])
        )
        value, width = builder.fadd(low, high), half
    return builder.fpext(builder.extract_element(value, _INDEX(0)), ir.DoubleType())


def _emit_any(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    bits = ir.IntType(signature.args[0].width)
    flags = builder.fcmp_unordered("!=", values[0], values[0].type(None))
    return builder.icmp_unsigned("!=", builder.bitcast(flags, bits), bits(0))


def _emit_lane(_: Any, builder: Any, __: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _exceeds(builder: Any, first: Any, second: Any) -> Any:
    return builder.fcmp_ordered(">", first, second)


def _ones_where(builder: Any, flags: Any, kind: Any) -> Any:
    return builder.select(flags, kind([1.0] * kind.count), kind(None))


_lowered(load, lambda field, row=None: _row_type(field), _emit_load)
_lowered(store, lambda field, value, row=None: _row_type(field) and _types.none, _emit_store)
_lowered(root, lambda value: value, _emit_root)
_lowered(total, lambda value: _types.float64, _emit_total)
_lowered(any_of, lambda value: _types.boolean, _emit_any)
_extending.type_callable(operator.getitem)(
    lambda _: lambda value, index: _types.float32 if isinstance(value, _LanesType) else None
)
_extending.lower_builtin(operator.getitem, _LanesType, _types.Integer)(_emit_lane)
_lane_by_lane(operator.add, ir.IRBuilder.fadd)
_lane_by_lane(operator.sub, ir.IRBuilder.fsub)
_lane_by_lane(operator.mul, ir.IRBuilder.fmul)
_lane_by_lane(operator.truediv, ir.IRBuilder.fdiv)
_lane_by_lane(operator.gt, lambda code, a, b: _ones_where(code, _exceeds(code, a, b), a.type))
_lane_by_lane(operator.lt, lambda code, a, b: _ones_where(code, _exceeds(code, b, a), a.type))
_lane_by_lane(larger, lambda code, a, b: code.select(_exceeds(code, a, b), a, b))
_lane_by_lane(smaller, lambda code, a, b: code.select(_exceeds(code, b, a), a, b))
