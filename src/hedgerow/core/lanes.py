"""Short vectors that compiled code keeps in registers.

Numba leaves an array that sums rows in memory, and will not vectorise bytes well. These are LLVM's own vector values,
which it maps to whatever the processor has. They take `+ - * & ^` and `<`, and exist only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FAST = ("reassoc", "contract", "nsz")
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic(prefer_literal=True)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


register_model(Lanes)(_LanesModel)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, lanes: Lanes) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), context.get_value_type(lanes).as_pointer())


@_intrinsic
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`count` cells of a C-ordered array, from the flat index `start`. The count must be a constant."""
    lanes = Lanes(array.dtype, count.literal_value)

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, given[0], given[1], lanes), align=1)

    return lanes(array, types.intp, count), build


@_intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], _address(context, builder, array, given[0], given[1], lanes), align=1)

    return types.void(array, types.intp, Lanes(array.dtype, lanes.count)), build


@_intrinsic
def like(_: Any, value: Any, model: Any) -> Any:
    """A number in every lane, or whole lanes at another width, as the type of `model`. True has all its bits set."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        target = context.get_value_type(model)
        if isinstance(value, Lanes):
            wider = target.element.width >= given[0].type.element.width
            return (builder.sext if wider else builder.trunc)(given[0], target)
        number = context.cast(builder, given[0], value, model.dtype)
        first = builder.insert_element(target(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), model.count)(None))

    return model(value, model), build


@_intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of lanes of floats."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        number, name = given[0].type.element, f"llvm.vector.reduce.fadd.v{lanes.count}f{lanes.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(number, [number, given[0].type]), name
        )
        return builder.call(function, [number(0), given[0]], fastmath=_FAST)

    return lanes.dtype(lanes), build


def _define(operation: Any, instruction: str) -> None:
    def result(left, right):  # type: ignore[no-untyped-def]  # Numba copies this signature
        if isinstance(left, Lanes) and left == right:
            return Lanes(types.boolean, left.count) if operation is operator.lt else left
        return None

    def build(_: Any, builder: Any, signature: Any, given: Any) -> Any:
        if operation is operator.lt:
            return builder.icmp_signed("<", *given)
        if isinstance(signature.return_type.dtype, types.Float):
            return getattr(builder, f"f{instruction}")(*given, flags=_FAST)
        return getattr(builder, instruction)(*given)

    type_callable(operation)(lambda _: result)
    lower_builtin(operation, Lanes, Lanes)(build)


for _name in ("add", "sub", "mul", "and_", "xor", "lt"):
    _define(getattr(operator, _name), _name)
_define(operator.iadd, "add")
