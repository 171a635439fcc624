"""What a Monitor records with."""

from . import stats_recorder, video_recorder

__all__ = ["stats_recorder", "video_recorder"]
