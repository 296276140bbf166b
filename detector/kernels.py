"""How hot loops are compiled, and the array types that they take."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compiles on first call and caches on disk. No fast-math: sums stay in their written order."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
