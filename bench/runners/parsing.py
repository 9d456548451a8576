"""Turns output that cannot be understood into a failed run."""

import contextlib

from process import RunFailed


@contextlib.contextmanager
def parsing(output):
    try:
        yield
    except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise RunFailed(f"unexpected output ({error!r}): {output}") from error
