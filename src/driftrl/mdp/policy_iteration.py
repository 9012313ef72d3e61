"""Policy iteration: evaluate, improve, and stop when nothing improves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import ConvergenceError
from driftrl.mdp.evaluation import Chain, Evaluation, evaluate, make_chain
from driftrl.mdp.improvement import Improver
from driftrl.mdp.retries import improved_by_retrying
from driftrl.mdp.rows import Rows

_MAX_ITERATIONS = 2000


class Step(NamedTuple):
    number: int
    policy: Ints
    chain: Chain
    evaluation: Evaluation


def improving_policies(
    rows: Rows, improver: Improver, rewards: Floats, policy: Ints, stop: Floats
) -> Iterator[Step]:
    """Ever better policies, from `policy` to an optimal one."""
    seen: set[int] = set()
    passing = None
    for number in range(1, _MAX_ITERATIONS + 1):
        chain = make_chain(rows, policy, stop)
        evaluation = evaluate(chain, rows, rewards, policy, stop)
        yield Step(number, policy, chain, evaluation)
        if passing is not None:
            advantage = np.where(passing, -np.inf, evaluation.advantage)
            evaluation = evaluation._replace(advantage=advantage)
        better = improver.improved(rows, policy, evaluation, stop)
        if better is None:
            better = improved_by_retrying(rows, rewards, policy, evaluation.gain)
        if better is None:
            return
        seen.add(hash(policy.tobytes()))
        if hash(better.tobytes()) in seen:
            if passing is not None or stop.any():
                raise ConvergenceError("double precision cannot tell which policy is better")
            from driftrl.mdp.end_components import passing_pairs

            # Steps for bias can each lose an invisible amount of gain, until a step for gain undoes
            # them. The bias of passing actions cannot affect the gain, so it is no longer pursued.
            passing = passing_pairs(rows)
            seen.clear()
        policy = better
    raise ConvergenceError(f"policy iteration did not end in {_MAX_ITERATIONS:,} iterations")
