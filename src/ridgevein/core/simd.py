"""A row of float32 values that compiled code holds in registers.

numba only vectorises loops over memory. A bank of small filters is several times faster when
its sums stay in registers, which needs an explicit vector type. LLVM maps it to any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: ir.Constant(_VECTOR, [0.0] * WIDTH)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Read from a flat position in a contiguous float32 array, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """Write to a flat position in a contiguous float32 array, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _lanes), generate


@intrinsic
def multiply_add(typing: Any, total: Any, values: Any, factor: Any) -> Any:
    """total + values * factor, for a scalar factor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, values, factor = arguments
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
        return builder.call(fused, [values, _spread(builder, factor), total])

    return _lanes(_lanes, _lanes, types.float32), generate


@intrinsic
def exceeding(typing: Any, values: Any, limit: Any) -> Any:
    """An integer with bit k set if lane k is over a scalar limit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        over = builder.fcmp_ordered(">", arguments[0], _spread(builder, arguments[1]))
        return builder.zext(builder.bitcast(over, ir.IntType(WIDTH)), ir.IntType(32))

    return types.uint32(_lanes, types.float32), generate


def _spread(builder: Any, scalar: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)([0] * WIDTH))
