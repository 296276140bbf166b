"""How hot loops are compiled, and the array types that they take."""

import logging
from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compiles on first call and caches on disk. No fast-math: sums stay in their written order."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says why the first run is slow. Numba calls it only for code that is not in the cache."""

    told = False

    def on_start(self, compiling: event.Event) -> None:
        module = compiling.data["dispatcher"].py_func.__module__
        if not self.told and module.startswith(("detector.", "pipeline.")):
            self.told = True
            logging.getLogger(__name__).warning(
                "Compiling for this processor, which takes some seconds. Later runs start at once."
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
