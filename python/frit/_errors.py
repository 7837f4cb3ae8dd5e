"""`frit.Error`, its statuses and its kinds."""

import enum
from contextvars import ContextVar


class Status(enum.IntEnum):
    """The statuses of the C API. The numbers are oneDNN's."""

    success = 0
    out_of_memory = 1
    invalid_arguments = 2
    unimplemented = 3
    last_impl_reached = 4
    runtime_error = 5
    not_required = 6
    invalid_graph = 7
    invalid_graph_op = 8
    invalid_shape = 9
    invalid_data_type = 10


class Error(RuntimeError):
    """Frit refused a graph, an option or a call, or a run failed."""

    def __init__(self, message: str = "", status: Status = Status.invalid_arguments) -> None:
        super().__init__(message)
        self.status = status
        if (recorded := RECORDED_ERRORS.get()) is not None:
            recorded.append(self)


# While it holds a list, each new `Error` is added to it, so that no `except` clause can hide one.
RECORDED_ERRORS: ContextVar[list[Error] | None] = ContextVar("frit.errors", default=None)


class OverlapError(Error):
    """Memory that a run would write was given twice. Nothing has been written."""


class IndexOutOfRangeError(Error, IndexError):
    """A run met an index out of range. Its outputs hold unspecified values."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


_BY_CAUSE = {1: IndexOutOfRangeError, 2: OverlapError}  # The numbers of `frit_cause_t`.


def from_c(status: int, cause: int, message: bytes) -> Error:
    """The exception for a failure of the C API."""
    kind = OutOfMemoryError if status == Status.out_of_memory else _BY_CAUSE.get(cause, Error)
    return kind(message.decode(errors="replace"), Status(status))
