"""Failures that are the user's to mend. The command line prints them without a traceback."""


class BadInputError(ValueError):
    """An event, file or setting that berth cannot accept."""


class BrokenJournalError(Exception):
    """A journal that lacks records, or is in a format that this release does not know."""


class UnreachableError(Exception):
    """A broker or an API server that does not answer."""
