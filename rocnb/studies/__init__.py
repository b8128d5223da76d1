"""What the simulation notebooks share: a runner, the papers' tables, and Unal's compiled engine."""

from rocnb.studies.scenarios import Scenario, expand, midpoint_cutpoints, published
from rocnb.studies.study import Study, errors

__all__ = ["Scenario", "Study", "errors", "expand", "midpoint_cutpoints", "published"]
