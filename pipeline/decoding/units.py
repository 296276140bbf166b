"""The one thing that facesieve reads in a packet of H.264 or H.265 for itself."""

import re

from pipeline.decoding.streams import Packet

# The first byte of a unit that holds an IDR picture.
_IDR_HEADS = {"h264": b"\x25\x45\x65", "hevc": b"\x26\x28"}


def is_idr(packet: Packet, codec: str) -> bool:
    """Unlike other keyframes, an IDR picture ends all use of the frames before it."""
    data = bytes(packet)
    return any(head in _IDR_HEADS.get(codec, b"") for head in _heads(data))


def _heads(data: bytes) -> list[int]:
    """Units come each after its length, as in MP4, or else each after a start code."""
    heads, at = [], 0
    while at + 4 < len(data) and (length := int.from_bytes(data[at : at + 4])):
        heads.append(data[at + 4])
        at += 4 + length
    if at == len(data):
        return heads
    return [head[0] for head in re.findall(rb"\x00\x00\x01(.)", data, re.DOTALL)]
