"""RLlib, on its old and its new API stack. Attributes that only some releases have say so."""

from __future__ import annotations

import queue
from typing import Callable, Collection, Dict, Hashable, Iterable, List, Mapping, Sequence, TypeVar, Union

import numpy as np
from typing_extensions import Protocol

AgentID = Hashable
#: A policy's weights: named arrays, a list of them (eager TensorFlow) or one flat vector.
Weights = Union[Dict[str, np.ndarray], List[np.ndarray], np.ndarray]

_T = TypeVar("_T")
_T_co = TypeVar("_T_co", covariant=True)


class MeanStdFilter(Protocol):
    running_stats: object  # a RunningStat for each part of an observation, nested as the observation is

    def reset_buffer(self) -> None: ...


# The old API stack


class Policy(Protocol):
    agent_connectors: object  # None if connectors are turned off
    observation_space: object
    action_space: object
    config: object

    def get_weights(self) -> Weights: ...
    def set_weights(self, weights: Weights) -> None: ...


# The new API stack


class RLModule(Protocol):
    config: object  # in Ray 2.6, the one argument that it was made with

    def unwrapped(self) -> RLModule: ...
    def get_ctor_args_and_kwargs(self) -> tuple[tuple[object, ...], Mapping[str, object]]: ...


class MultiRLModule(Protocol):
    def keys(self) -> Collection[str]: ...
    def __getitem__(self, module_id: str) -> RLModule: ...


class ConnectorPipeline(Protocol):
    connectors: Sequence[object]
    input_observation_space: object


class MeanStdConnector(Protocol):
    _filters: Mapping[AgentID, MeanStdFilter]

    def set_state(self, state: Mapping[str, object]) -> None: ...


class Runner(Protocol):
    _env_to_module: ConnectorPipeline
    _weights_seq_no: int

    def set_state(self, state: Mapping[str, object]) -> None: ...

    # On the old stack, where it is a RolloutWorker
    policy_map: Mapping[str, Policy]
    filters: Mapping[str, object]


class Learner(Protocol):
    module: MultiRLModule
    _weights_seq_no: int

    # In APPO and IMPALA, the weights that wait to be sent to the runners
    _learner_state: object
    _learner_state_queue: queue.Queue[object]


class CallResult(Protocol[_T_co]):
    def get(self) -> _T_co: ...


class LearnerGroup(Protocol):
    def get_weights(self, module_ids: Sequence[str]) -> Mapping[str, Weights]: ...
    def set_weights(self, weights: Mapping[str, Weights]) -> None: ...
    def foreach_learner(self, func: Callable[[Learner], _T]) -> Iterable[CallResult[_T]]: ...


# Algorithms


class RunnerGroup(Protocol):
    def foreach_env_runner(self, func: Callable[[Runner], None]) -> object: ...

    # In Ray 2.6
    def foreach_worker(self, func: Callable[[Runner], None]) -> object: ...
    def local_worker(self) -> Runner: ...


class AlgorithmConfig(Protocol):
    policies_to_train: Collection[str] | Callable[[str, object], bool] | None

    def policy_mapping_fn(self, agent: AgentID, episode: object) -> str: ...


class StorageContext(Protocol):
    trial_fs_path: str
    storage_filesystem: object


class Trainable(Protocol):
    """What Tune runs, and a callback sees."""

    iteration: int
    logdir: str
    cleanup: Callable[[], None]
    _storage: StorageContext | None
    remote_checkpoint_dir: str | None  # in Ray 2.6, in place of _storage

    def is_actor(self) -> bool: ...


class Algorithm(Trainable, Protocol):
    config: AlgorithmConfig
    env_runner: Runner | None  # the one in this process
    env_runner_group: RunnerGroup | None
    eval_env_runner_group: RunnerGroup | None
    learner_group: LearnerGroup  # on the old stack, nearly always None
    env_to_module_connector: ConnectorPipeline | None  # on the new stack

    # Ray 2.6's names for the two groups
    workers: RunnerGroup
    evaluation_workers: RunnerGroup | None
