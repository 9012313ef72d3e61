"""The compiled side of an agent: one implementation for simulation and for live use."""

from typing import Any, Protocol, TypeVar, cast, runtime_checkable

from driftrl.agents.contract.offers import Growing
from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError
from driftrl.jit.compile import compiled
from driftrl.jit.fingerprint import is_ours

T = TypeVar("T")


@runtime_checkable
class Learner(Protocol):
    """A `part` whose arrays hold all its state. It sees rewards scaled to [0, 1].

    What it may offer besides is in `offers`.
    """

    def act(self, state: int, allowed: Bools) -> int:
        """Choose among the actions marked in `allowed`, of which there is at least one."""

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        """Learn from one step, whoever chose its action."""

    def advance(self, steps: int) -> None:
        """Let time pass with nothing observed."""

    def is_full(self) -> bool:
        """Whether another observation might not fit. Kernels cannot allocate: see `with_room`."""


def with_room(part: T) -> T:
    """`part`, with each store inside it that is full replaced by its `enlarged()` copy."""
    tree: Any = part
    # Python remembers which classes meet a protocol, but examines each instance afresh.
    if issubclass(type(tree), Growing):
        tree = tree.enlarged() if tree.is_full() else tree
    elif isinstance(tree, tuple):
        tree = getattr(tree, "_make", tuple)(map(with_room, tree))
        # Its caller would otherwise ask for room for ever.
        if issubclass(type(tree), Learner) and not is_ours(type(tree)) and tree.is_full():
            raise InputError(f"{type(tree).__name__} is full, and has no method enlarged(self)")
    return cast(T, tree)


@compiled
def to_unit(reward: float, reward_range: tuple[float, float]) -> float:
    return (reward - reward_range[0]) / (reward_range[1] - reward_range[0])
