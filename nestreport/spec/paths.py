"""Paths as users type them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. Unlike pathlib's, it leaves a name such as ~draft.csv alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
