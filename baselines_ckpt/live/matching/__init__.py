"""Saved names against a model's names: the plan for a load, or the error that explains the mismatch.

Nothing here touches a model, so a load that is refused has changed nothing. The work grows in step with the number of
names: no module compares every saved name with every wanted one.
"""

from .planning import LoadReport, Plan, plan
from .renaming import renamed
from .slots import Slot, fits

__all__ = ["LoadReport", "Plan", "Slot", "fits", "plan", "renamed"]
