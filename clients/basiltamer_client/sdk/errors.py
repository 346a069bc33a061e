"""Every error that basiltamer raises on purpose."""


class BasilError(Exception):
    """The root. Its message names the cause and is fit to show to a user."""


class InvalidInput(BasilError, ValueError):
    """A file, an argument or a segment is malformed."""


class Refused(BasilError):
    """The service said no, and asking again will not help."""

    def __init__(self, message: str, code: str = "UNKNOWN") -> None:
        super().__init__(message)
        self.code = code
        """The name of the gRPC status, such as `PERMISSION_DENIED`."""


class Unreachable(BasilError, TimeoutError):
    """The service or its store did not answer in time."""
