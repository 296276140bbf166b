"""Why a video cannot be read. Messages leave out its path or address, which the caller knows."""

from detector.errors import FacesieveError


class VideoError(FacesieveError):
    """A video that cannot be opened or decoded."""


class NoVideo(VideoError):
    """Something that holds no moving picture, such as a song with cover art."""


class NotAVideo(NoVideo):
    """Something that is in no video container at all: text, a still picture, a playlist."""
