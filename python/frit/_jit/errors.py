"""The errors of tracing that a caller tells apart."""

from frit._errors import Error


class ReadOnlyError(Error, ValueError):
    """A write to a read-only array, for which NumPy raises `ValueError`."""


class NeedsValuesError(Error):
    """Plain NumPy or Python needs the elements of a traced array, which has none yet."""
