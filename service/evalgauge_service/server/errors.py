"""Why a server does not start."""


class StartupError(Exception):
    """A setting, a port or the store cannot be used. The message is for the operator."""
