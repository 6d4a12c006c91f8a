"""Usage: ray_peer.py COUNT

Round trips to an actor in another process. Prints the seconds and the last answer.
"""

import os
import sys
import time
from typing import Any


class Counter:
    def next(self, number: int) -> int:
        return number + 1


def main(count: int) -> None:
    # A Ray of this process's own, on loopback, which reports nothing and records no tasks.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    import ray

    # Even so the dashboard's process would start, and ask the clouds' metadata services who we are.
    ray._private.node.Node.start_api_server = lambda *_, **__: None
    ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    counter: Any = ray.remote(enable_task_events=False)(Counter).remote()
    for _ in range(2):  # The first is a warm-up.
        number = 0
        begin = time.perf_counter()
        for _ in range(count):
            number = ray.get(counter.next.remote(number))
        seconds = time.perf_counter() - begin
    ray.shutdown()
    print(seconds, number)


if __name__ == "__main__":
    main(int(sys.argv[1]))
