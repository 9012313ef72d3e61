"""The agent `forecast` on measured traces, through `compare`. It is not given the period."""

from plants import TAXI

import driftrl

REQUESTS, BICYCLES = "nab/elb_request_count_8c0756.csv", "uci_bike/hour.csv"
# The environment, the trace's name, its file and its column.
LOADS = (
    ("cell-sleep", "database", "nab/rds_cpu_utilization_cc0c53.csv", None),
    ("cell-sleep", "requests", REQUESTS, None),
    ("cell-sleep", "taxi", TAXI, None),
    ("cell-sleep", "bicycles", BICYCLES, "cnt"),
    ("inventory", "requests", REQUESTS, None),
    ("inventory", "taxi", TAXI, None),
    ("inventory", "bicycles", BICYCLES, "cnt"),
)
CELL = (("cell-sleep", "LesCorts", "cell/LesCorts.csv.gz", "down"),)
THROUGHPUTS = tuple(
    ("bitrate", file.partition(".")[0], f"nyu_mets/{file}", None)
    for file in ("BB16.txt.gz", "MM15.txt.gz", "7Train1.csv", "bus62.csv")
)
AGENTS = ("forecast", "rule", "adaptive")


def environments(options, cases, **settings):
    """Each case's label, environment and horizon."""
    for family, name, file, column in cases:
        trace = driftrl.read_trace(options.traces / file, column)
        env = driftrl.make_env(family, trace=trace, **settings)
        yield f"`{family}`, {name}", env, round(env.length * options.fraction)


def scores(options, cases, agents=AGENTS, **settings):
    held = "".join(f" at `{key}={value}`" for key, value in settings.items())
    yield f"Score{held}", *(f"`{agent}`" for agent in agents), "Lead over `rule`"
    rows = []
    for label, env, horizon in environments(options, cases, **settings):
        results = driftrl.compare(env, agents, horizon=horizon, seeds=options.seeds)
        rows.append([results[agent].score for agent in agents])
        lead = results.difference(agents[0], "rule")
        margin = f" ± {lead.margin:.3f}" if len(options.seeds) > 1 else ""
        yield label, *(f"{score:.3f}" for score in rows[-1]), f"{lead.mean:+.3f}{margin}"
    if len(rows) > 1:
        means = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
        yield "Mean", *(f"{mean:.3f}" for mean in means), f"{means[0] - means[1]:+.3f}"


def period_rewards(options):
    """Mean rewards after ten periods: of the rule, given the period, and not given it."""
    daily = [case for case in LOADS if case[2] in (TAXI, BICYCLES)]
    for label, env, horizon in environments(options, daily):
        agents, first = ("rule", f"forecast:period={env.period}", "forecast"), 10 * env.period
        if horizon <= first:
            continue
        whole, early = (
            driftrl.compare(env, agents, horizon=steps, seeds=options.seeds, oracle=False)
            for steps in (horizon, first)
        )
        yield (
            label,
            [(whole[each].reward - early[each].reward) / (horizon - first) for each in agents],
        )
