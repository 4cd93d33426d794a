"""What one share of a training round costs on a cluster, and so where training stops scaling."""

import time

from distributed import Client, LocalCluster

import tdagents

WORKERS, ROUNDS, GAMES_EACH = 2, 40, 256


def main() -> None:
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
        tdagents.cluster(cluster.scheduler_address),
    ):

        def clocks() -> list[float]:
            afar = sum(client.run(time.process_time).values())
            return [agent.cpu_seconds, afar, time.process_time(), time.perf_counter()]

        agent = tdagents.SelfPlayTD("backgammon", threads=WORKERS, seed=0)
        agent.learn(episodes=10 * WORKERS * GAMES_EACH)
        before = clocks()
        agent.learn(episodes=ROUNDS * WORKERS * GAMES_EACH)
        learning, afar, here, wall = (
            1000 * (end - start) / ROUNDS / WORKERS
            for start, end in zip(before, clocks(), strict=True)
        )
    print(f"CPU ms for a share of {GAMES_EACH} games")
    print(f"  learning                  {learning:.1f}")
    print(f"  the rest, on its worker   {afar - learning:.1f}")
    print(f"  caller and scheduler      {here:.1f}")
    print(f"A round took {wall * WORKERS:.0f} ms by the clock")


if __name__ == "__main__":
    main()
