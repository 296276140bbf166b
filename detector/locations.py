"""Where models are. This imports no numerical code, so that a wrong name is refused at once."""

from pathlib import Path

from detector.errors import ModelError

SHIPPED = Path(__file__).with_name("models")


def model_path(name: str | Path) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.model"))}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise ModelError(f"no model {str(name)!r}: give a file, or one of {', '.join(shipped)}")
    return path
