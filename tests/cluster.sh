#!/usr/bin/env bash
# Runs the RLlib example on two network namespaces, as two hosts. The head has no CPUs to offer, so
# every env runner and every evaluation task runs on the other host. `make test-cluster` runs it.
#
# Usage: tests/cluster.sh FOLDER_OF_PYTHON_AND_RAY
set -euo pipefail
bin=$(cd "$1" && pwd)
example=$(cd "$(dirname "$0")/.." && pwd)/python/examples/cluster.py
head=bitgym-head-$$ worker=bitgym-worker-$$ scratch=$(mktemp -d)
export RAY_USAGE_STATS_ENABLED=0

clean_up() {
  for host in "$head" "$worker"; do
    ip netns pids "$host" | xargs --no-run-if-empty kill -9 || true
    ip netns delete "$host"
  done
  rm -rf "$scratch"
}
ip netns add "$head"
ip netns add "$worker"
trap clean_up EXIT
ip link add eth0 netns "$head" type veth peer name eth0 netns "$worker"
for pair in "$head 10.77.0.1" "$worker 10.77.0.2"; do
  read -r host address <<<"$pair"
  ip -n "$host" address add "$address/24" dev eth0
  ip -n "$host" link set eth0 up
  ip -n "$host" link set lo up
done

ray_start() { ip netns exec "$1" "$bin/ray" start --object-store-memory 200000000 "${@:2}"; }
ray_start "$head" --head --node-ip-address 10.77.0.1 --num-cpus 0 --include-dashboard false --temp-dir "$scratch"
ray_start "$worker" --address 10.77.0.1:6379 --node-ip-address 10.77.0.2 --num-cpus 2

RAY_ADDRESS=10.77.0.1:6379 ip netns exec "$head" "$bin/python" - "$example" <<'END'
import runpy, sys

import ray

import bitgym
import bitgym.ray

sys.argv = [sys.argv[1], "--steps", "60000"]
policy = runpy.run_path(sys.argv[0], run_name="__main__")["policy"]
assert ray.get(ray.remote(ray.util.get_node_ip_address).remote()) == "10.77.0.2"
result = bitgym.ray.evaluate(policy, "Lava-v0")
assert result == bitgym.evaluate(policy, "Lava-v0") and result.win_rate > 0.2
assert bitgym.ray.generate("Lava-v0", 1500) == bitgym.generate("Lava-v0", 1500)
print("Two hosts give what one process does.")
END
