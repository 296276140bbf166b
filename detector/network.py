"""Running a stage's network, and reading its answer."""

import numpy as np

from detector.errors import ModelError
from detector.kernels import Floats, kernel
from detector.windows import SCORE, H, W, X, Y

ASPECT = 1.27  # a typical face's height over its width; networks give the departure from it


class Network:
    """An ONNX graph on one thread: workers are what runs in parallel."""

    def __init__(self, graph: bytes) -> None:
        import onnxruntime  # the papers' models do without it

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every size of input
        try:
            self._session: onnxruntime.InferenceSession = onnxruntime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no other base
            raise ModelError(f"a network in the model is damaged: {error}") from None

    def __call__(self, batch: Floats) -> Floats:
        answer: Floats = self._session.run(["answer"], {"pixels": batch})[0]
        return answer


@kernel
def apply_answer(window: Floats, answer: Floats) -> None:
    """Rescores and moves a window. An answer is a logit, a shift in x and y, and two log sizes."""
    size = np.sqrt(window[W] * window[H])
    x = window[X] + window[W] / 2 + answer[1] * size
    y = window[Y] + window[H] / 2 + answer[2] * size
    window[W] = size * np.exp(min(max(answer[3], -1), 1)) / np.sqrt(ASPECT)
    window[H] = size * np.exp(min(max(answer[4], -1), 1)) * np.sqrt(ASPECT)
    window[X], window[Y] = x - window[W] / 2, y - window[H] / 2
    window[SCORE] = 1 / (1 + np.exp(-answer[0]))


@kernel
def wanted_answer(x: float, y: float, width: float, height: float, out: Floats) -> None:
    """The inverse of `apply_answer`, for a face measured from a window's centre in its sizes."""
    out[0], out[1], out[2] = 1, x, y
    out[3], out[4] = np.log(width * np.sqrt(ASPECT)), np.log(height / np.sqrt(ASPECT))
