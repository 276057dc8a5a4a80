"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from hedgerow.core.errors import InputError


class MissingExtraError(InputError, ImportError):
    """To a command it is bad input, and to a program a failed import."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around imports: make a missing package say how to install it."""
    try:
        yield
    except ImportError:
        advice = f'in hedgerow\'s folder, run: pip install ".[{extra}]"'
        raise MissingExtraError(f"this needs the {extra} extra; {advice}") from None
