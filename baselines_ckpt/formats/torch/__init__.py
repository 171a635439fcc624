"""torch's state dicts: ``file`` reads and writes them, and ``state_dict`` turns them into named arrays and back."""

from .file import encode, read, recognises

__all__ = ["encode", "read", "recognises"]
