"""Blocks of a matrix product that fit in the CPU's registers, written out as LLVM instructions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ncf.kernels.simd import FEATURES, LANES, VECTOR, ZERO, address, broadcast, call, lanewise, shuffle

HAS_BFLOAT16 = "avx512bf16" in FEATURES


class BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BFloat)

    def __hash__(self) -> int:
        return hash(BFloat)


PAIRS = ir.VectorType(BFloat(), 2 * LANES)


def _multiply_add(builder: Any, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return call(builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, left, right, sums)


def _multiply_add_pairs(builder: Any, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    pairs = builder.bitcast(left, PAIRS), builder.bitcast(right, PAIRS)
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", VECTOR, sums, *pairs)


def _rounder(lanes: list[int]) -> Any:
    def build(builder: Any, first: ir.Value, second: ir.Value) -> ir.Value:
        if not HAS_BFLOAT16:  # never runs, but has to compile
            return first
        both = call(builder, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", PAIRS, second, first)
        return builder.bitcast(shuffle(builder, both, both, lanes), VECTOR)

    return lanewise(build)


# Both round two vectors to bfloat16 and pack them into one: end to end, or lane by lane.
round_joined = _rounder(list(range(2 * LANES)))
round_zipped = _rounder([lane + half for lane in range(LANES) for half in (0, LANES)])


def product_tile(height: int, vectors: int, paired: bool) -> Any:
    """`out[row:row+height, column:column+vectors*LANES] (+)= left[rows, :depth] @ right[:depth, columns]`.

    Rows past `stop` repeat the last one, so no edge needs code of its own. With `paired`, each element of
    `left` and `right` holds two bfloat16 numbers.
    """
    multiply_add = _multiply_add_pairs if paired and HAS_BFLOAT16 else _multiply_add

    @intrinsic
    def tile(
        _: Any, out: Any, left: Any, right: Any, row: Any, stop: Any, column: Any, depth: Any, add: Any
    ) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            def at(matrix: int, *index: ir.Value) -> ir.Value:
                return address(context, builder, signature.args[matrix], arguments[matrix], *index)

            row, stop, column, depth, add = arguments[3:]
            last = builder.sub(stop, stop.type(1))
            rows = [builder.add(row, row.type(offset)) for offset in range(height)]
            rows = [builder.select(builder.icmp_signed("<", row, stop), row, last) for row in rows]
            columns = [builder.add(column, column.type(offset * LANES)) for offset in range(vectors)]
            cells = [
                (at(0, row, column), cgutils.alloca_once_value(builder, ZERO))
                for row in rows
                for column in columns
            ]
            with builder.if_then(add):
                for target, sums in cells:
                    builder.store(builder.load(target, align=4), sums)
            with cgutils.for_range(builder, depth) as loop:
                rights = [builder.load(at(2, loop.index, column), align=4) for column in columns]
                for offset, row in enumerate(rows):
                    element = builder.bitcast(at(1, row, loop.index), ir.FloatType().as_pointer())
                    factor = broadcast(builder, builder.load(element))
                    for (_, sums), other in zip(cells[offset * vectors :], rights, strict=False):
                        builder.store(multiply_add(builder, builder.load(sums), factor, other), sums)
            for target, sums in cells:
                builder.store(builder.load(sums), target, align=4)

        return types.void(out, left, right, *[types.intp] * 4, types.boolean), generate

    return tile


@intrinsic
def transpose_tile(_: Any, out: Any, source: Any, row: Any, column: Any) -> Any:
    """Copy the LANES × LANES block at `source[row, column]` to `out[column, row]`, transposed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def line(matrix: int, row: ir.Value, column: ir.Value, offset: int) -> ir.Value:
            row = builder.add(row, row.type(offset))
            return address(context, builder, signature.args[matrix], arguments[matrix], row, column)

        row, column = arguments[2:]
        half = LANES // 2
        zips = [[start + lane + side for lane in range(half) for side in (0, LANES)] for start in (0, half)]
        lines = [builder.load(line(1, row, column, offset), align=4) for offset in range(LANES)]
        for _ in range(half.bit_length()):
            lines = [
                shuffle(builder, lines[i], lines[i + half], lanes) for i in range(half) for lanes in zips
            ]
        for offset, value in enumerate(lines):
            builder.store(value, line(0, column, row, offset), align=4)

    return types.void(out, source, types.intp, types.intp), generate
