"""What some kernels need beyond `ncf.kernels.simd`: bfloat16 storage, exponentials and dropout."""

import math
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from torch import Tensor

from ncf.kernels.jit import inlined
from ncf.kernels.simd import (
    INT32,
    LANES,
    VECTOR,
    ZERO,
    Lanes,
    address,
    broadcast,
    call,
    fill,
    lanewise,
    vector,
)

WORDS = ir.VectorType(INT32, LANES)
HALVES = ir.VectorType(ir.IntType(16), LANES)
LOWEST_EXPONENT = -60.0  # exp of less counts as zero, which keeps products clear of denormal numbers


def to_array(tensor: Tensor) -> np.ndarray:
    """For `read` and `write`. numpy has no bfloat16, so int16 holds its bits."""
    tensor = tensor.detach().contiguous()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def to_tensor(array: np.ndarray) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if array.dtype == np.int16 else tensor


def _words(value: int) -> ir.Constant:
    return ir.Constant(WORDS, [value] * LANES)


def _floats(value: float) -> ir.Constant:
    return ir.Constant(VECTOR, [value] * LANES)


@intrinsic
def read(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`load`, from a matrix of float32 or of bfloat16."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        pointer = address(context, builder, matrix, *arguments)
        if matrix.dtype == types.float32:
            return builder.load(pointer, align=4)
        halves = builder.load(builder.bitcast(pointer, HALVES.as_pointer()), align=2)
        return builder.bitcast(builder.shl(builder.zext(halves, WORDS), _words(16)), VECTOR)

    return vector(matrix, types.intp, types.intp), generate


@intrinsic
def write(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`store`, to either kind of matrix that `read` takes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, matrix, *arguments[:3])
        if matrix.dtype == types.float32:
            builder.store(arguments[3], pointer, align=4)
            return
        rounded = builder.add(builder.bitcast(arguments[3], WORDS), _words(0x8000))
        halves = builder.trunc(builder.lshr(rounded, _words(16)), HALVES)
        builder.store(halves, builder.bitcast(pointer, HALVES.as_pointer()), align=2)

    return types.void(matrix, types.intp, types.intp, vector), generate


@intrinsic
def dropout_factors(_: Any, seed: Any, position: Any, rate: Any) -> Any:
    """0 with probability `rate`, or else 1 / (1 - rate), for the numbers from `position` on.

    They are a hash of the seed and the position, so the backward pass finds them again with no stored mask.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        def spread(word: ir.Value) -> ir.Value:
            return builder.bitcast(broadcast(builder, builder.bitcast(word, ir.FloatType())), WORDS)

        seed, position, rate = arguments
        bits = builder.add(spread(position), ir.Constant(WORDS, list(range(LANES))))
        bits = builder.add(builder.mul(bits, _words(0x2C9277B5)), spread(seed))
        for shift, factor in (16, 0x21F0AAAD), (15, 0x735A2D97):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, _words(shift))), _words(factor))
        draws = builder.sitofp(builder.lshr(bits, _words(8)), VECTOR)
        rates = broadcast(builder, rate)
        dropped = builder.fcmp_ordered("<", draws, builder.fmul(rates, _floats(2.0**24)))
        return builder.select(dropped, ZERO, builder.fdiv(_floats(1.0), builder.fsub(_floats(1.0), rates)))

    return vector(types.int32, types.int32, types.float32), generate


def _exp(builder: Any, value: ir.Value) -> ir.Value:
    """For values up to 80: a power of two made from its bits, times a Taylor series of what remains."""

    def multiply_add(*operands: ir.Value) -> ir.Value:
        return call(builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, *operands)

    # Adding this leaves a float32 no room for a fraction, so its last bits are the nearest integer.
    rounder = _floats(1.5 * 2**23 + 127)
    shifted = multiply_add(value, _floats(1 / math.log(2)), rounder)
    rest = multiply_add(builder.fsub(shifted, rounder), _floats(-math.log(2)), value)
    series = _floats(1 / math.factorial(6))
    for degree in reversed(range(6)):
        series = multiply_add(series, rest, _floats(1 / math.factorial(degree)))
    power = builder.bitcast(builder.shl(builder.bitcast(shifted, WORDS), _words(23)), VECTOR)
    vanishes = builder.fcmp_ordered("<", value, _floats(LOWEST_EXPONENT))
    return builder.select(vanishes, ZERO, builder.fmul(series, power))


exp = lanewise(_exp)
at_most = lanewise(
    lambda builder, value, limit: builder.select(builder.fcmp_ordered(">", value, limit), limit, value)
)
highest = lanewise(
    lambda builder, value: call(
        builder, f"llvm.vector.reduce.fmax.v{LANES}f32", ir.FloatType(), value, fastmath=("nnan",)
    ),
    types.float32,
)


@inlined
def sigmoid(value: Lanes) -> Lanes:
    return fill(1) / (exp(at_most(fill(0) - value, 30)) + 1)


@inlined
def silu_slope(value: Lanes, opening: Lanes) -> Lanes:
    """The derivative of `value * sigmoid(value)`, where `opening` is that sigmoid."""
    return opening * (value * (fill(1) - opening) + 1)
