"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

# numba checks only a function's own file for changes, yet kernels inline code from their neighbours.
SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
DIGEST = hashlib.sha256(SOURCES).hexdigest()[:8]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """An entry point that releases the GIL and is compiled once for each machine."""
    function.__qualname__ += f"_{DIGEST}"
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles
        compiled.enable_caching()
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, so its threads need not fight over reference counts."""
    return kernel(function, _nrt=False)


def routine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It allocates nothing."""
    return numba.njit(
        function, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )


def inlined(function: Callable[..., Any]) -> Any:
    """A routine so small that a call would cost more than its work."""
    return numba.njit(
        function,
        error_model="numpy",
        forceinline=True,
        _nrt=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
