"""A module for each algorithm, and the table of them."""

from __future__ import annotations

from . import a2c, acer, acktr, ddpg, deepq, gail, her, ppo1, ppo2, trpo_mpi
from .base import Algorithm

ALGORITHMS: list[type[Algorithm]] = [
    ppo2.Ppo2,
    a2c.A2c,
    acer.Acer,
    acktr.Acktr,
    acktr.ContinuousAcktr,
    deepq.Deepq,
    trpo_mpi.TrpoMpi,
    ddpg.Ddpg,
    her.Her,
    ppo1.Ppo1,
    gail.Gail,
]
