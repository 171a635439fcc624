"""`gym.wrappers`."""

from .._aliases import add_submodules
from . import monitor, monitoring
from .actions import ClipAction, RescaleAction
from .atari_preprocessing import AtariPreprocessing
from .episodes import RecordEpisodeStatistics, TimeLimit, TransformReward
from .images import FrameStack, GrayScaleObservation, LazyFrames, ResizeObservation
from .monitor import Monitor
from .observations import FilterObservation, FlattenDictWrapper, FlattenObservation, TransformObservation

__all__ = [
    "AtariPreprocessing",
    "ClipAction",
    "FilterObservation",
    "FlattenDictWrapper",
    "FlattenObservation",
    "FrameStack",
    "GrayScaleObservation",
    "LazyFrames",
    "Monitor",
    "RecordEpisodeStatistics",
    "RescaleAction",
    "ResizeObservation",
    "TimeLimit",
    "TransformObservation",
    "TransformReward",
    "monitor",
    "monitoring",
]

add_submodules(__name__, "clip_action", "rescale_action")
add_submodules(__name__, "record_episode_statistics", "time_limit", "transform_reward")
add_submodules(__name__, "frame_stack", "gray_scale_observation", "resize_observation")
add_submodules(__name__, "dict", "filter_observation", "flatten_observation", "transform_observation")
