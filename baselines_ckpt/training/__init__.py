"""When a run saves, what it keeps and where it resumes. Nothing here knows one algorithm from another."""

from .run import Run

__all__ = ["Run"]
