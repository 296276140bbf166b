"""Reading a TOML file, within limits."""

import re
import tomllib
from pathlib import Path
from typing import Any

from detector.errors import UsageError

MAX_FILE_BYTES = 4 * 2**20  # several thousand cameras with their zones

# tomllib's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}""")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UsageError(f"a config file may hold at most {MAX_FILE_BYTES >> 20} MB")
        text = data.decode("utf-8-sig")
        if _ENDLESS_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError("is not UTF-8 text: save it again as UTF-8") from None
    except RecursionError:
        raise UsageError("is nested too deeply") from None
    except ValueError as error:  # tomllib gives a line and a column, and never a value
        raise UsageError(f"is not valid TOML: {error}") from None
