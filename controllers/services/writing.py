"""What to do when a write on a Service's behalf is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from minikube_py.api import AlreadyExists, ApiError, Conflict, NotFound, Object

from ..shared.base import Loop, is_namespace_terminating


@contextmanager
def reporting_failure(loop: Loop, about: Object, reason: str) -> Iterator[None]:
    """A lost race is only tried again, and a namespace that is going needs nothing more."""
    try:
        yield
    except (AlreadyExists, Conflict, NotFound):
        raise
    except ApiError as error:
        if not is_namespace_terminating(error):
            loop.events.warning(about, reason, error.message)
            raise
