"""A camera's state as others are told it, with each change logged once."""

import logging
from dataclasses import dataclass
from math import inf
from time import monotonic

from pipeline.messages import CameraState, Look

GRACE_S = 3.0  # a camera that is back this soon was never down, so no face is announced again
BLIND_S = 300.0  # of packets with no picture: several times any camera's keyframe gap

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """Why a connection ended, in words that hold no secret."""

    problem: str
    refused: bool = False
    unusable: bool = False  # video did come, so only a picture shows that this is over


class CameraHealth:
    def __init__(self, name: str) -> None:
        self.name = name
        self.state: CameraState = "connecting"
        self.problem: str | None = None
        self.heard = -inf  # when the last packet came
        self._failure: Failure | None = None
        self._undecoded_since = inf

    def hear(self, clock: float) -> None:
        """A packet has come."""
        self.heard = clock
        self._undecoded_since = min(self._undecoded_since, clock)
        if not (self._failure and self._failure.unusable):
            self._recover()

    def see(self, look: Look) -> None:
        if look.counts.decoded:
            self._undecoded_since = inf
        if look.patch:
            self._recover()

    def fail(self, failure: Failure) -> None:
        self._failure, self._undecoded_since = failure, inf

    @property
    def is_blind(self) -> bool:
        return self.heard - self._undecoded_since > BLIND_S

    def worsens(self) -> bool:
        """Takes up the failure once its grace is over, and says whether that is news."""
        failure = self._failure
        if not failure or (monotonic() - self.heard < GRACE_S and not failure.unusable):
            return False
        if failure.problem == self.problem:
            return False
        self.state, self.problem = "refused" if failure.refused else "down", failure.problem
        pace = "slowly, since cameras lock accounts" if failure.refused else "until it is back"
        log.warning("%s is down: %s. Trying again %s.", self.name, self.problem, pace)
        return True

    def _recover(self) -> None:
        if self.state != "up":
            log.info("%s is up", self.name)
        self.state, self.problem, self._failure = "up", None, None
