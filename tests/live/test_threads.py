import copy
import os
import pickle
import signal
import threading
import time

import pytest

import driftrl


class Slow:
    """Its two counts differ only in the middle of a call."""

    def __init__(self, n_states, n_actions):
        self.begun = self.ended = 0

    def act(self, state):
        return 0

    def observe(self, state, action, reward, next_state):
        self.begun += 1
        time.sleep(0.05)
        self.ended += 1


@pytest.fixture
def busy():
    agent = driftrl.make_agent(Slow, 1, 1)
    thread = threading.Thread(target=agent.observe, args=(0, 0, 0.5, 0))
    thread.start()
    while not agent._learner.agent.begun:
        time.sleep(0.001)
    yield agent
    thread.join()


def is_whole(agent):
    return agent._learner.agent.begun == agent._learner.agent.ended == agent.steps == 1


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_waits_for_the_call_under_way(busy, clone):
    assert is_whole(clone(busy))


def test_learning_that_follows_does_not_reach_a_pickle_being_written():
    agent = driftrl.make_agent("q-learning", 1, 1)
    rebuild, arguments, state = agent.__reduce_ex__(pickle.DEFAULT_PROTOCOL)[:3]
    before = agent.inspect().action_values.copy()
    agent.observe(0, 0, 0.3, 0)
    twin = rebuild(*arguments)
    twin.__setstate__(state)
    assert twin.inspect().action_values == before != agent.inspect().action_values


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_a_whole_agent_that_acts(busy):
    if not (child := os.fork()):
        status = 1
        try:
            signal.alarm(5)
            status = 0 if busy.act(0) == 0 and is_whole(busy) else 1
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert busy.act(0) == 0
