"""Placed packets in, numbered frames out, with damage counted and stepped over."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
from av.video import VideoStream

from pipeline.decoding.timeline import HIDDEN, MAX_REORDER, Placed
from pipeline.decoding.units import is_idr

PROGRESSIVE = 1  # among FFmpeg's field orders; 0 is unknown
MAX_PUT_OFF = 12
REMEMBERED_PACKETS = 4 * MAX_REORDER
# The start of an H.265 video parameter set with one temporal layer. With more, FFmpeg's "not a
# reference" takes in frames that higher layers do refer to.
ONE_LAYER_VPS = b"\x40\x01\x0c\x01"


class Decoded(NamedTuple):
    frame: av.VideoFrame
    number: int
    offset: float
    time: float | None


class Decoder:
    """Frames come out in the order of display, each at most once, whatever is decoded twice."""

    def __init__(self, stream: VideoStream) -> None:
        self._context = context = stream.codec_context
        self._intra_only = context.codec.intra_only
        # A packet of interlaced video may be one field, and then cannot go without the other.
        self.packets_are_frames = context.field_order <= PROGRESSIVE
        one_layer = context.name == "hevc" and ONE_LAYER_VPS in (context.extradata or b"")
        self._skips_unreferenced = self.packets_are_frames and (context.name == "h264" or one_layer)
        self._fed: dict[int, Placed] = {}
        self._put_off: list[Placed] = []  # an IDR picture may yet make them needless
        self._last = -1
        self._fresh = True
        self._peeked: Decoded | None = None  # a keyframe that decoding can go on from
        self._keyframe = 0  # the number of the one that decoding last started from
        self.numbers_need_decoding = False  # the timestamps do not give the order of display
        self._decoded = self._damaged = 0

    def take_counts(self) -> tuple[int, int]:
        """The frames decoded and the packets found damaged, since the last call."""
        counts, self._decoded, self._damaged = (self._decoded, self._damaged), 0, 0
        return counts

    def decode(self, placed: Placed, wanted: bool = True) -> list[Decoded]:
        """A frame that is not wanted is decoded only if a wanted one may be built on it."""
        if not wanted and self._may_put_off(placed):
            self._put_off.append(placed)
            return []
        if self._put_off and placed.is_keyframe and is_idr(placed.packet, self._context.name):
            self._put_off.clear()
        return self._catch_up() + self._decode(placed, wanted)

    def _may_put_off(self, placed: Placed) -> bool:
        ordinary = not (placed.is_keyframe or placed.packet.is_corrupt or self._peeked)
        in_order = self._skips_unreferenced and not self._context.reorder_depth
        return ordinary and in_order and len(self._put_off) < MAX_PUT_OFF

    def _catch_up(self) -> list[Decoded]:
        """Only the newest frame is kept, since pictures are large and none of these is wanted."""
        put_off, self._put_off, frames = self._put_off, [], list[Decoded]()
        for placed in put_off:
            frames = self._decode(placed, wanted=False) or frames
        return frames

    def _decode(self, placed: Placed, wanted: bool) -> list[Decoded]:
        packet, peeked = placed.packet, self._peeked
        if peeked and peeked.number == placed.number:
            self._peeked, self._fresh, self._keyframe = None, False, placed.number
            unseen, self._last = placed.number > self._last, max(self._last, placed.number)
            return [peeked] if unseen else []
        if peeked:
            self._flush()
        if packet.is_corrupt:
            self._damaged += 1
        if self._intra_only and not wanted:
            return []
        if self._fresh:
            self._fresh, self._keyframe = False, placed.number
        if self._skips_unreferenced:
            skips = not wanted and self._is_in_order(placed)
            self._context.skip_frame = "NONREF" if skips else "DEFAULT"
        packet.pts = placed.number  # which the decoder hands on to the frame
        if placed.number != HIDDEN:
            self._remember(placed)
        try:
            return self._numbered(self._context.decode(packet))
        except av.FFmpegError:
            # Frames shown just before the keyframe that decoding started from may lack references.
            if placed.number >= self._keyframe:
                self._damaged += 1
            return []

    def decode_all(self, packets: Iterable[Placed]) -> Iterator[Decoded]:
        for placed in packets:
            yield from self.decode(placed)
        yield from self.drain()

    def drain(self) -> list[Decoded]:
        """The frames still inside. Decoding then has to start again from a keyframe."""
        return self._catch_up() + self._numbered(self._flush())

    def peek(self, keyframe: Placed) -> Decoded | None:
        """A keyframe's picture, from a drained decoder. Any keyframe may be decoded next."""
        keyframe.packet.pts, self._context.skip_frame = keyframe.number, "DEFAULT"
        try:
            at_once = self._context.decode(keyframe.packet)
        except av.FFmpegError:
            at_once = []
        frames = at_once or self._flush()
        if len(frames) != 1 or frames[0].is_corrupt:
            self._flush()
            return None
        self._decoded += 1
        decoded = Decoded(frames[0], keyframe.number, keyframe.offset, keyframe.time)
        self._peeked = decoded if at_once else None
        return decoded

    def pass_over(self, number: int) -> None:
        """No frame up to this one is to come out."""
        self._last = number

    def _flush(self) -> list[av.VideoFrame]:
        try:
            frames = self._context.decode(None)
        except av.FFmpegError:
            frames = []
            self._damaged += 1
        self._context.flush_buffers()
        self._fresh, self._peeked = True, None
        return frames

    def _is_in_order(self, placed: Placed) -> bool:
        return placed.reordered or not self._context.reorder_depth

    def _remember(self, placed: Placed) -> None:
        self._fed[placed.number] = placed
        if len(self._fed) > REMEMBERED_PACKETS:
            del self._fed[next(iter(self._fed))]

    def _numbered(self, frames: list[av.VideoFrame]) -> list[Decoded]:
        shown = []
        for frame in frames:
            self._decoded += 1
            placed = self._moment_of(frame)
            if placed and placed.number > self._last:
                self._last = placed.number
                if frame.is_corrupt:
                    self._damaged += 1
                shown.append(Decoded(frame, placed.number, placed.offset, placed.time))
        return shown

    def _moment_of(self, frame: av.VideoFrame) -> Placed | None:
        own = self._fed.get(HIDDEN if frame.pts is None else frame.pts)
        if own is None or self._is_in_order(own):
            return own
        if own.number == self._keyframe <= self._last:
            return None
        # Raw streams and AVI: packets were placed in decoding order, so count what comes out.
        number = max(self._last + 1, own.group, own.number - MAX_REORDER)
        self.numbers_need_decoding |= number != own.number
        return self._fed.get(number)
