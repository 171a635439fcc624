"""Record episodes and videos into a folder, under gym's file names."""

from __future__ import annotations

import atexit
import itertools
import json
import os
from pathlib import Path
from typing import Any, Callable

from ....protocols.gym import Env, Step
from .. import error, version
from ..core import Wrapper
from .monitoring.stats_recorder import StatsRecorder, write_json
from .monitoring.video_recorder import VideoRecorder

FILE_PREFIX = "openaigym"

_monitor_numbers = itertools.count()


def capped_cubic_video_schedule(episode_id: int) -> bool:
    """Episodes 0, 1, 8, 27 and so on up to 1000, and then every thousandth."""
    if episode_id >= 1000:
        return episode_id % 1000 == 0
    return round(episode_id ** (1 / 3)) ** 3 == episode_id


def disable_videos(episode_id: int) -> bool:
    return False


class Monitor(Wrapper):
    def __init__(
        self,
        env: Env,
        directory: str,
        video_callable: Callable[[int], bool] | bool | None = None,
        force: bool = False,
        resume: bool = False,
        write_upon_reset: bool = False,
        uid: str | None = None,
        mode: str | None = None,
    ) -> None:
        super().__init__(env)
        if video_callable is None:
            video_callable = capped_cubic_video_schedule
        elif video_callable is False:
            video_callable = disable_videos
        if not callable(video_callable):
            raise error.Error(f"video_callable must be a function, None or False, not {video_callable!r}")
        if mode not in (None, "training", "evaluation"):
            raise error.Error(f"mode must be 'training' or 'evaluation', not {mode!r}")
        self.video_callable = video_callable
        self.write_upon_reset = write_upon_reset
        self.directory = os.path.abspath(directory)
        _prepare(Path(self.directory), force, resume)

        self.file_infix = f"{next(_monitor_numbers)}.{uid or os.getpid()}"
        env_id = self.spec.id if self.spec else "the env"
        self.stats_recorder = StatsRecorder(self.directory, self._file_name("episode_batch"), env_id)
        self.stats_recorder.type = "e" if mode == "evaluation" else "t"
        self.video_recorder: VideoRecorder | None = None
        self.videos: list[tuple[str, str]] = []
        self.episode_id = 0
        self.enabled = True
        atexit.register(self._finish)  # Few scripts close their env.

    def reset(self, **kwargs: Any) -> Any:
        if not self.enabled:
            return self.env.reset(**kwargs)
        self.stats_recorder.before_reset()
        observation = self.env.reset(**kwargs)
        self.stats_recorder.after_reset()
        self.reset_video_recorder()
        self.episode_id += 1
        if self.write_upon_reset:
            self._write_files()
        return observation

    def step(self, action: Any) -> Step:
        if not self.enabled:
            return self.env.step(action)
        self.stats_recorder.before_step()
        observation, reward, done, info = self.env.step(action)
        self.stats_recorder.after_step(reward, done)
        if self.video_recorder is not None:
            self.video_recorder.capture_frame()
        return observation, reward, done, info

    def close(self) -> None:
        self._finish()
        super().close()

    def reset_video_recorder(self) -> None:
        self._close_video()
        name = f"{self._file_name('video')}.video{self.episode_id:06}"
        self.video_recorder = VideoRecorder(
            self.env,
            base_path=os.path.join(self.directory, name),
            metadata={"episode_id": self.episode_id},
            enabled=self.video_callable(self.episode_id),
        )
        self.video_recorder.capture_frame()

    def get_total_steps(self) -> int:
        return self.stats_recorder.total_steps

    def get_episode_rewards(self) -> list[float]:
        return self.stats_recorder.episode_rewards

    def get_episode_lengths(self) -> list[int]:
        return self.stats_recorder.episode_lengths

    def _file_name(self, kind: str) -> str:
        return f"{FILE_PREFIX}.{kind}.{self.file_infix}"

    def _close_video(self) -> None:
        recorder, self.video_recorder = self.video_recorder, None
        if recorder is not None and recorder.last_frame is not None:
            recorder.close()
            self.videos.append((recorder.path, recorder.metadata_path))

    def _finish(self) -> None:
        if self.enabled:
            self.enabled = False
            atexit.unregister(self._finish)
            self._close_video()
            if os.path.isdir(self.directory):  # A temporary one may be gone by the time the program ends.
                self._write_files()

    def _write_files(self) -> None:
        self.stats_recorder.flush()
        env_info = {"gym_version": version.VERSION}
        if self.spec:
            env_info["env_id"] = self.spec.id
        manifest = {
            "stats": os.path.basename(self.stats_recorder.path),
            "videos": [(os.path.basename(video), os.path.basename(metadata)) for video, metadata in self.videos],
            "env_info": env_info,
        }
        write_json(os.path.join(self.directory, self._file_name("manifest") + ".manifest.json"), manifest)


def _prepare(folder: Path, force: bool, resume: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if force:
        for path in folder.glob(f"{FILE_PREFIX}.*"):
            path.unlink()
    elif not resume and _manifests(folder):
        raise error.Error(f"{folder} holds an earlier run; pass resume=True to add to it, or force=True to clear it")


def _manifests(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{FILE_PREFIX}.manifest.*.json"))


def load_results(training_dir: str) -> dict[str, Any] | None:
    """The episodes of all monitors that wrote to a folder, in the order in which they ended."""
    folder = Path(training_dir)
    manifests = _manifests(folder)
    if not manifests:
        return None
    episodes: list[tuple[float, int, float, str, int]] = []
    videos = []
    starts = []
    for source, path in enumerate(manifests):
        manifest = json.loads(path.read_text())
        stats = json.loads((folder / manifest["stats"]).read_text())
        videos += [(str(folder / video), str(folder / metadata)) for video, metadata in manifest["videos"]]
        if stats["timestamps"]:
            starts.append(stats["initial_reset_timestamp"])
        columns = stats["timestamps"], stats["episode_lengths"], stats["episode_rewards"], stats["episode_types"]
        episodes += zip(*columns, itertools.repeat(source))
    episodes.sort()

    results = {
        "manifests": [str(path) for path in manifests],
        "env_info": manifest["env_info"],
        "videos": videos,
        "initial_reset_timestamps": starts,
        "initial_reset_timestamp": min(starts, default=0),
    }
    for column, name in enumerate(
        ["timestamps", "episode_lengths", "episode_rewards", "episode_types", "data_sources"]
    ):
        results[name] = [episode[column] for episode in episodes]
    return results
