"""A server that is killed under load, against a controller that nothing interrupts."""

import http.client
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

from support.serving import ask, server
from support.systems import order_up_to, sell, shop

import driftrl
from driftrl.service.journal import Journal

CLIENTS, KILLS = 6, 3
# Frequent snapshots, so that a kill may fall in one, and a restart has one to start from.
MODULE = """
import driftrl, driftrl.service.keeper
from support.systems import order_up_to, shop
driftrl.service.keeper.REPLAY_SECONDS = 0.01
controller = driftrl.Controller(shop(), rule=order_up_to(18), seed=3)
"""


class Client:
    """One shop. It sends a request until that is answered, and leaves some outcomes unsent."""

    def __init__(self, name):
        self.name, self.answered, self.unobserved = name, {}, []
        self.script = self._script()
        self.request = next(self.script)

    def _script(self):
        chance, state = random.Random(self.name), {"stock": 5}
        while True:
            decision = yield "decide", {"readings": state, "unit": self.name}
            demand = chance.randrange(10)
            reward, state = sell(state["stock"], decision["action"], demand)
            report = {
                "id": decision["id"],
                "reward": reward,
                "readings": state | {"demand": demand},
            }
            if chance.random() < 0.1:
                self.unobserved.append(report)
            else:
                yield "observe", report

    def run(self, running, most=None):
        for _ in count() if most is None else range(most):
            (kind, body), key = self.request, f"{self.name} {len(self.answered)}"
            try:
                answer = ask(running, f"/{kind}", body, Idempotency_Key=key)
            except (OSError, http.client.HTTPException):
                assert most is None
                return
            assert answer.status == 200, answer.text
            self.answered[key] = kind, body, answer.json
            self.request = self.script.send(answer.json)


def test_killed_at_random_it_goes_on_as_an_unbroken_controller(tmp_path):
    (tmp_path / "shops.py").write_text(MODULE)
    clients, moments = [Client(f"shop {each}") for each in range(CLIENTS)], random.Random(0)
    with ThreadPoolExecutor(CLIENTS) as pool:
        for round_ in range(1, KILLS + 1):
            with server(tmp_path, "shops:controller") as running:
                work = [pool.submit(each.run, running) for each in clients]
                while min(len(each.answered) for each in clients) < 60 * round_:
                    assert not any(each.done() for each in work), [x.result() for x in work]
                    time.sleep(0.01)
                time.sleep(moments.uniform(0, 0.3))
            for each in work:
                each.result()
    with server(tmp_path, "shops:controller") as running:
        late = [report for each in clients for report in each.unobserved]
        assert ask(running, "/observe/batch", late).json == [{"counted": True}] * len(late)
        for each in clients:
            each.run(running, 40)
        status = ask(running, "/status").json

    # The journal supplies only the order. Requests and answers are as the clients saw them.
    with closing(Journal(tmp_path / "state", read_only=True)) as journal:
        keys = [call.key for call in journal.after(0)]
    answered = {key: exchange for each in clients for key, exchange in each.answered.items()}
    assert sorted(filter(None, keys)) == sorted(answered)
    unbroken = driftrl.Controller(shop(), rule=order_up_to(18), seed=3)
    for key in keys:
        if key is None:
            unbroken.observe_many(late)
            continue
        kind, body, answer = answered[key]
        if kind == "decide":
            assert unbroken.decide(**body)._asdict() == answer
        else:
            assert answer == {"counted": unbroken.observe(**body)} == {"counted": True}
    assert status == json.loads(json.dumps(unbroken.status().to_dict()))
    assert {answer.get("by") for *_, answer in answered.values()} == {"rule", "learner", None}
