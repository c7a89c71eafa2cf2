"""Replacements for the helpers that 5.0 removed and that have only one correct result on 5.x."""

from __future__ import annotations

import os


def is_framework_available() -> bool:
    """Return whether transformers can use TensorFlow or Flax, which 5.x never can."""
    return False


def is_framework_tensor(x: object) -> bool:
    """Return False, as 4.x did for every `x` when it could not use TensorFlow or Flax."""
    return False


def is_ftfy_available() -> bool:
    from importlib.util import find_spec

    return find_spec("ftfy") is not None


def is_safetensors_available() -> bool:
    """Return True, because 5.x requires safetensors."""
    return True


def get_default_log_directory() -> str:
    """Return a directory for TensorBoard's logs, named after the time and the host."""
    import socket
    import time

    return os.path.join("runs", f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}")


def is_remote_url(url_or_filename: str) -> bool:
    from urllib.parse import urlsplit

    return urlsplit(url_or_filename).scheme in ("http", "https")
