"""What each part of `adaptive` is worth: its score with that part switched off.

python benchmarks/ablation.py
"""

import driftrl

PARTS = ["forgetting", "switches", "local-tests", "context", "optimism", "probing", "sweeps"]
ENVIRONMENTS = [
    *("drift", "switching", "riverswim:changes=4", "periodic", "sleeper", "patchy"),
    *("flicker", "moving-goal", "long-haul", "cell-sleep"),
]


def main() -> None:
    agents = ["adaptive", *(f"adaptive:without={part}" for part in PARTS)]
    print("| Environment | whole | " + " | ".join(f"no {part}" for part in PARTS) + " |")
    print("|---" * (len(agents) + 1) + "|")
    for env in ENVIRONMENTS:
        scores = " | ".join(
            f"{agent.score:.3f}" for agent in driftrl.compare(env, agents, seeds=20)
        )
        print(f"| `{env}` | {scores} |", flush=True)


if __name__ == "__main__":
    main()
