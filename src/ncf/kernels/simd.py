"""A vector of float32 lanes for numba code, as wide as this CPU's registers.

`load(matrix, row, column)` reads LANES numbers, the arithmetic operators work on them, and `store` writes
them back. LLVM chooses the instructions, so the same code serves AVX-512, AVX2 and NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

_, CPU_NAME, _features = cpu_target.target_context.codegen().magic_tuple()
FEATURES = frozenset(feature[1:] for feature in _features.split(",") if feature.startswith("+"))
LANES = 16 if "avx512f" in FEATURES else 8 if "avx" in FEATURES else 4

INT32 = ir.IntType(32)
VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, VECTOR)


vector = Vector()
Lanes = Any  # how a vector is annotated: it exists only in compiled code


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


def zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def call(builder: Any, name: str, returns: ir.Type, *arguments: ir.Value, **options: Any) -> ir.Value:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **options)


def shuffle(builder: Any, first: ir.Value, second: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes))


def broadcast(builder: Any, scalar: ir.Value) -> ir.Value:
    single = builder.insert_element(ir.Constant(VECTOR, ir.Undefined), scalar, INT32(0))
    return shuffle(builder, single, single, [0] * LANES)


def address(context: Any, builder: Any, kind: types.Array, array: ir.Value, *index: ir.Value) -> ir.Value:
    struct = context.make_array(kind)(context, builder, array)
    element = cgutils.get_item_pointer(context, builder, kind, struct, list(index))
    return builder.bitcast(element, VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return builder.load(address(context, builder, matrix, *arguments), align=4)

    return vector(matrix, types.intp, types.intp), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], address(context, builder, matrix, *arguments[:3]), align=4)

    return types.void(matrix, types.intp, types.intp, vector), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.bitcast(address(context, builder, matrix, *arguments), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(2), INT32(1))

    return types.void(matrix, types.intp, types.intp), generate


def lanewise(build: Callable[..., ir.Value], returns: types.Type = vector) -> Any:
    """An intrinsic of one or two operands, each a vector or a number that fills every lane."""

    def typed(*operands: types.Type) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
            values = [
                value if kind == vector else broadcast(builder, value)
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            return build(builder, *values)

        return returns(*(vector if kind == vector else types.float32 for kind in operands)), generate

    if build.__code__.co_argcount == 2:
        return intrinsic(lambda _, value: typed(value))
    return intrinsic(lambda _, left, right: typed(left, right))


def _add_lanes(builder: Any, value: ir.Value) -> ir.Value:
    while (width := value.type.count) > 1:
        halves = list(range(width // 2)), list(range(width // 2, width))
        value = builder.fadd(*(shuffle(builder, value, value, half) for half in halves))
    return builder.extract_element(value, INT32(0))


def _overload_operator(operation: Callable[..., Any], instruction: str) -> None:
    # No fast-math flag: with one, freshly compiled and cached code can round differently.
    apply = lanewise(lambda builder, left, right: getattr(builder, instruction)(left, right))

    @overload(operation, jit_options={"forceinline": True})
    def _(left, right):  # type: ignore[no-untyped-def]  # numba wants both signatures to match
        if vector in (left, right):
            return lambda left, right: apply(left, right)


for _operation in operator.add, operator.sub, operator.mul:
    _overload_operator(_operation, f"f{_operation.__name__}")
_overload_operator(operator.truediv, "fdiv")

ZERO = ir.Constant(VECTOR, None)
fill = lanewise(lambda builder, value: value)
total = lanewise(_add_lanes, types.float32)
sqrt = lanewise(lambda builder, value: call(builder, f"llvm.sqrt.v{LANES}f32", VECTOR, value))
# Written so that NaN passes through, as it does in torch.
at_least = lanewise(
    lambda builder, value, floor: builder.select(builder.fcmp_ordered("<", value, floor), floor, value)
)
where_positive = lanewise(
    lambda builder, gate, value: builder.select(builder.fcmp_ordered(">", gate, ZERO), value, ZERO)
)
