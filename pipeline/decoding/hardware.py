"""Decoding on a graphics card or a media engine."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

from detector.errors import UsageError


@cache
def hardware(name: str | None) -> HWAccel | None:
    """What `av.open` takes for `TYPE` or `TYPE:DEVICE`, once the device is known to be there.

    A codec or profile that the device lacks is decoded in software. Frames stay on the device, and
    only those that are looked at are copied back.
    """
    if name is None:
        return None
    kind, _, device = name.partition(":")
    if kind not in hwdevices_available():
        known = ", ".join(sorted(hwdevices_available())) or "none"
        raise UsageError(f"there is no hardware decoding of type {kind!r}; this PyAV has: {known}")
    try:
        accelerator = HWAccel(kind, device or None, is_hw_owned=True)
        usable = av.CodecContext.create("h264", "r", accelerator).is_hwaccel
    except (av.FFmpegError, ValueError):
        raise UsageError(
            f"cannot decode on {name!r}: the device or its driver is missing, or is not open to "
            "this user; leave out hwaccel to decode in software"
        ) from None
    if not usable:
        raise UsageError(f"this PyAV has no H.264 decoder for {kind!r}; leave out hwaccel")
    return accelerator
