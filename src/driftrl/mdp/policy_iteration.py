"""Policy iteration: evaluate, improve, and stop when nothing improves."""

from collections.abc import Iterator
from typing import NamedTuple

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import ConvergenceError
from driftrl.mdp.evaluation import Chain, Evaluation, evaluate, make_chain
from driftrl.mdp.improvement import Improver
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
    seen = set()
    for number in range(1, _MAX_ITERATIONS + 1):
        chain = make_chain(rows, policy, stop)
        evaluation = evaluate(chain, rows, rewards, policy, stop)
        yield Step(number, policy, chain, evaluation)
        better = improver.improved(rows, policy, evaluation, stop)
        if better is None:
            return
        seen.add(hash(policy.tobytes()))
        if hash(better.tobytes()) in seen:
            raise ConvergenceError("double precision cannot tell which of two policies is better")
        policy = better
    raise ConvergenceError(f"policy iteration did not end in {_MAX_ITERATIONS:,} iterations")
