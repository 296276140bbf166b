"""A model: a walk and a list of stages, stored as one MessagePack file."""

import io
from pathlib import Path

import msgspec
import numpy as np

from detector.errors import ModelError
from detector.lattice import Walk
from detector.locations import model_path
from detector.stages import AnyStage

FORMAT = 1
MAX_BYTES = 64 * 2**20


class Model(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    walk: Walk
    stages: list[AnyStage]
    threshold: float  # the score from which a window is a face, unless the user says otherwise

    def save(self, path: Path) -> None:
        """Replaces `path` in one step, so that a reader never meets half a model."""
        partial = path.with_name(path.name + ".partial")
        partial.write_bytes(msgspec.msgpack.encode(self, enc_hook=_array_to_npy))
        partial.replace(path)


class _Header(msgspec.Struct):
    format: int


def load_model(name: str | Path) -> Model:
    """A shipped model by its name, or a trained one by its path."""
    path = model_path(name)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path} is not a model: it is over {MAX_BYTES >> 20} MB")
        data = path.read_bytes()
        if (found := msgspec.msgpack.decode(data, type=_Header).format) > FORMAT:
            raise ModelError(f"{path} has model format {found}; upgrade facesieve to read it")
        return msgspec.msgpack.decode(data, type=Model, dec_hook=_array_from_npy)
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from None
    except (msgspec.DecodeError, ValueError, EOFError) as error:
        raise ModelError(f"{path} is not a facesieve model: {error}") from None


def _array_to_npy(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return buffer.getvalue()


def _array_from_npy(_: type, data: bytes) -> np.ndarray:
    return np.ascontiguousarray(np.load(io.BytesIO(data), allow_pickle=False))
