"""What every stage is."""

from typing import ClassVar

from msgspec import Struct

from detector.picture import Picture
from detector.windows import Windows


class Stage(Struct, kw_only=True, tag_field="kind", dict=True):
    """One step of a cascade. Its fields are its weights and thresholds, as a model stores them."""

    name: str  # unique in its model; metrics and `explain` show it
    uses_skin: ClassVar[bool] = False  # such a stage can be turned off

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        """The windows that may still hold a face, perhaps moved or rescored. Never given none."""
        raise NotImplementedError
