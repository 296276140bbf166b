"""The root of every error that facesieve raises on purpose."""


class FacesieveError(Exception):
    """A failure whose message is one line that a user can act on."""


class UsageError(FacesieveError):
    """A wrong option or setting, as opposed to an input that failed."""


class ModelError(UsageError):
    """A model that is missing, damaged or from a later release."""
