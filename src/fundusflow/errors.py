class FundusflowError(Exception):
    """A problem that the user can fix. The message names its cause and the remedy."""


class UnusablePhotograph(FundusflowError):
    """A file or array that cannot be analysed as a fundus photograph."""
