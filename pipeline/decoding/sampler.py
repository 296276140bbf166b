"""Chooses what to decode and what to look at, awake and asleep."""

from collections.abc import Callable, Iterator

from av.video import VideoStream
from av.video.frame import PictureType

from pipeline.decoding.beats import beat
from pipeline.decoding.decoder import Decoded, Decoder
from pipeline.decoding.sleep import ONSET_S, SLEEPING_CODECS, Sleep
from pipeline.decoding.timeline import Placed
from pipeline.decoding.viewer import View, Viewer
from pipeline.messages import Settings


class Sampler:
    """One stream's packets in, views out, in order. Use each view before asking for the next.

    `skips` is asked before each view, and told whether it is of a frame that was held.
    """

    def __init__(
        self, stream: VideoStream, settings: Settings, skips: Callable[[bool], bool]
    ) -> None:
        self.decoder = Decoder(stream)
        self.viewer = Viewer(stream, settings)
        self._context = stream.codec_context
        self._skips = skips
        self._deep_sleep = settings.deep_sleep
        self._sleep = Sleep(self._deep_sleep)
        self._may_sleep = settings.sleep and self._context.name in SLEEPING_CODECS
        self._may_sleep &= self.decoder.packets_are_frames
        self._keyframe: int | None = None  # the number of the latest
        self._keyframes_stand_alone = False
        self._waking = False
        self._beat: int | None = None
        self._viewed_s = 0.0
        self._unseen: Decoded | None = None  # the latest frame, unless it was looked at

    def take(self, placed: Placed, stay_awake: bool) -> Iterator[View]:
        if not self._may_skip(placed) or stay_awake:
            yield from self._wake(placed)
            yield from self._decode(placed)
        elif placed.is_keyframe:
            yield from self._doze(placed)
        elif not self._sleep.asleep:
            self._sleep.asleep = True
            yield from self._drain()

    def empty_out(self) -> Iterator[View]:
        """The views still held, down to the last frame. What comes next has to be a keyframe."""
        yield from self._wake(None)
        yield from self._drain()
        self._sleep = Sleep(self._deep_sleep)

    def _drain(self) -> Iterator[View]:
        """Empties the decoder, and looks at its last frame even if that is off the beat."""
        yield from self._sample(self.decoder.drain())
        if self._unseen and not self._skips(self._waking):
            yield self._view(self._unseen)

    def _may_skip(self, placed: Placed) -> bool:
        if not self._may_sleep:
            return False
        if placed.is_keyframe:
            self._keyframe = placed.number
            idle = self._sleep.allows_dozing(placed, self._context.width * self._context.height)
        else:
            idle = self._sleep.allows_holding(placed)
        return idle and self._keyframes_stand_alone and not self.decoder.numbers_need_decoding

    def _doze(self, keyframe: Placed) -> Iterator[View]:
        """Looks at a keyframe alone. If nothing stirs, the packets held before it are let go."""
        yield from self._sample(self.decoder.drain())
        decoded = self.decoder.peek(keyframe)
        view = self.viewer.view(decoded) if decoded else None
        if view and not (view.stirs or view.change.relit):
            self._sleep.asleep = True
            self.decoder.pass_over(keyframe.number)
            self._beat, self._viewed_s, self._unseen = beat(keyframe.offset), keyframe.offset, None
            yield view
            return
        was_asleep = self._sleep.asleep
        # What follows the keyframe may be built on frames that the peek has flushed out.
        self._sleep.asleep |= keyframe.reordered or decoded is None
        yield from self._wake(keyframe)
        only_drifted = was_asleep and self._sleep.is_armed
        yield from self._doze(keyframe) if only_drifted else self._decode(keyframe)

    def _wake(self, placed: Placed | None) -> Iterator[View]:
        if self._sleep.asleep:
            self._sleep.asleep, self._waking = False, True
            for held in self._sleep.held_before(placed):
                yield from self._decode(held)
            self._waking = False

    def _decode(self, placed: Placed) -> Iterator[View]:
        return self._sample(self.decoder.decode(placed, placed.on_beat or self._beat is None))

    def _sample(self, frames: list[Decoded]) -> Iterator[View]:
        for decoded in frames:
            if decoded.number == self._keyframe:  # under intra refresh, only where a sweep starts
                self._keyframes_stand_alone = decoded.frame.pict_type == PictureType.I
            self._unseen = decoded
            previous, self._beat = self._beat, beat(decoded.offset)
            if self._beat == previous:
                continue
            if not self._skips(self._waking):
                yield self._view(decoded)
            elif decoded.offset - self._viewed_s > ONSET_S:  # unseen too long to count as idle
                self._sleep.stir(decoded.offset)

    def _view(self, decoded: Decoded) -> View:
        view = self.viewer.view(decoded)
        self._viewed_s, self._unseen = decoded.offset, None
        if view.stirs:
            self._sleep.stir(decoded.offset)
        return view
