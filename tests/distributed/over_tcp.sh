#!/usr/bin/env bash
# Runs a command as two ranks that can reach each other only by TCP, from two network namespaces that it makes.
# Exits with 77 where it may not make them.
set -euo pipefail

# mpirun starts its daemon on the far side through this script, as it would through ssh.
if [[ $1 == --as-ssh ]]; then
  exec ip netns exec "$FAR_SIDE" unshare --uts sh -c "hostname far; ${*:3}"
fi

readonly near=renshu-near-$$ far=renshu-far-$$
trap 'ip netns delete "$near" 2>/dev/null || true; ip netns delete "$far" 2>/dev/null || true' EXIT
if ! problem=$({ ip netns add "$near" && ip netns add "$far" &&
  ip -n "$near" link add wire type veth peer name wire netns "$far" && unshare --uts true; } 2>&1); then
  echo "skipped, since network namespaces cannot be made here: $problem"
  exit 77
fi
for side in "$near 192.0.2.1" "$far 192.0.2.2"; do
  ip -n "${side% *}" address add "${side#* }/24" dev wire
  ip -n "${side% *}" link set wire up
  ip -n "${side% *}" link set lo up
done

cd -- "$(dirname -- "${BASH_SOURCE[0]}")"
FAR_SIDE=$far ip netns exec "$near" mpirun --host 192.0.2.1,192.0.2.2 --bind-to none \
  --mca plm_rsh_agent "bash ${BASH_SOURCE[0]##*/} --as-ssh" --mca pml ob1 --mca btl tcp,self \
  --mca btl_tcp_if_include wire --mca oob_tcp_if_include wire "$@"

sent=$(ip netns exec "$far" cat /sys/class/net/wire/statistics/tx_bytes)
echo "the far rank sent $sent bytes"
((sent > 100000))
