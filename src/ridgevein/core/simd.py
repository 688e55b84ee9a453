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
_VECTOR, _BITS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, kind: Any, place: Any, of: Any) -> Any:
    array, start = place
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), of.as_pointer())


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: ir.Constant(_VECTOR, [0.0] * WIDTH)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Read from a flat position in a contiguous float32 array, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _address(context, builder, signature.args[0], arguments, _VECTOR)
        return builder.load(place, align=4)

    return _lanes(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """Write to a flat position in a contiguous float32 array, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _address(context, builder, signature.args[0], arguments[:2], _VECTOR)
        builder.store(arguments[2], place, align=4)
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


@intrinsic
def magnitudes(typing: Any, values: Any, floor: Any) -> Any:
    """abs(values) + floor, for a scalar floor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.and_(builder.bitcast(arguments[0], _BITS), _BITS([0x7FFFFFFF] * WIDTH))
        return builder.fadd(builder.bitcast(bits, _VECTOR), _spread(builder, arguments[1]))

    return _lanes(_lanes, types.float32), generate


@intrinsic
def multiply_into(typing: Any, products: Any, exponents: Any, start: Any, factors: Any) -> Any:
    """Multiply by positive factors, and move the powers of two into an int32 array.

    The products thus stay between 1 and 2. Both arrays are contiguous, with no bounds check.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product, exponent = (
            _address(context, builder, signature.args[n], (arguments[n], arguments[2]), kind)
            for n, kind in enumerate((_VECTOR, _BITS))
        )
        bits = builder.bitcast(builder.fmul(builder.load(product, align=4), arguments[3]), _BITS)
        shift = _BITS([23] * WIDTH)
        power = builder.sub(builder.lshr(bits, shift), _BITS([127] * WIDTH))
        rest = builder.sub(bits, builder.shl(power, shift))
        builder.store(builder.bitcast(rest, _VECTOR), product, align=4)
        builder.store(builder.add(builder.load(exponent, align=4), power), exponent, align=4)
        return context.get_dummy_value()

    return types.none(products, exponents, types.intp, _lanes), generate


def _spread(builder: Any, scalar: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)([0] * WIDTH))
