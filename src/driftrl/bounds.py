"""The papers' regret bounds, as printed, for rewards in [0, 1]."""

from driftrl.agents.recipes.bounds import (
    sw_ucrl_bound,
    sw_ucrl_window,
    swucrl2_cw_bound,
    ucrl2_bound,
    ucrl2_restarts_bound,
    var_ucrl_bound,
    vb_ucrl_bound,
)

__all__ = [
    "sw_ucrl_bound",
    "sw_ucrl_window",
    "swucrl2_cw_bound",
    "ucrl2_bound",
    "ucrl2_restarts_bound",
    "var_ucrl_bound",
    "vb_ucrl_bound",
]
