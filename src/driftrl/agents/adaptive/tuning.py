"""The one setting for all environments. Rewards are on the [0, 1] scale throughout."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The race between filters, in nats.
    evidence_cap: float = 16.0  # no filter falls further behind the leader
    step_evidence_cap: float = 2.2
    alarm_threshold: float = 12.0
    open_case: float = 1.0
    alarm_ratio: float = 3.5  # a filter with this many times the usual gain can signal a switch
    jump_variance: float = 2.0  # what a switch adds to each mean's variance, in units of noise

    # Each pair's own test, in standard deviations of its surprise.
    surprise_cap: float = 2.5
    surprise_allowance: float = 0.9
    local_threshold: float = 9.0

    # Context. Priors and drift are variances in units of noise.
    mood_prior: float = 0.08
    season_prior: float = 0.01
    context_drift: float = 1e-8

    # Optimism, in standard deviations.
    planning_optimism: float = 0.5
    acting_optimism: float = 0.6
    shared_spread: float = 0.6
    hope: float = 0.15  # planning credits each pair with this many samples of the best reward seen

    # One-off bonuses. The stakes are the seen reward range, or this many mean gaps if that is less.
    gap_scale: float = 5.0
    untried_bonus: float = 0.4
    novelty: float = 0.45  # on the declared range, since a reward may not have been seen yet
    novelty_decay: float = 0.6
    doubt_bonus: float = 0.15
    probe_interval: float = 8.0  # times √(pairs · age) steps, for a probe that costs the stakes
    early_probing: float = 0.1
    follow_up: float = 0.7
    curiosity_reach: float = 2.0  # times the states seen, in steps

    # Trust in a starting policy, which falls from 1 to 0 and scales the two figures after it.
    probation: float = 200.0  # steps for each pair
    patience: float = 80.0  # a state earns each new action by this many visits
    caution: float = 2.0  # standard deviations against the other actions

    # Planning.
    gain_step: float = 0.4
    lasting_gain_step: float = 0.05
    sweep_steps: float = 20.0  # each state is backed up this often, within the next limit
    context_sweep_steps: float = 4.0
    most_sweep_backups: float = 4.0
