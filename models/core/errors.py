"""Errors whose message is written for the shop's engineer, and shown without a traceback."""


class MaywantError(Exception):
    """The root of every error that we raise on purpose."""


class DataError(MaywantError):
    """The shop's files cannot be read, or would give a misleading result."""


class SettingsError(MaywantError):
    """A setting has no meaning or a wrong value."""


class HomeError(MaywantError):
    """Something stored under the home is missing, damaged, busy or of a newer format."""


class NotTrainedError(MaywantError):
    """The release's data could not train the model that a request needs."""


class StoreError(MaywantError):
    """The store cannot be reached, or cannot take more."""


class UnreachableError(HomeError):
    """The home's database server or object storage does not answer, or refuses."""
