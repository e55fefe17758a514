# shellcheck shell=bash disable=SC2034 # The variables are for the scripts that source this file.
# What the scripts in this folder share.

repository=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)
readonly repository
readonly fashion_mnist=/usr/share/datasets/fashion-mnist
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/renshu
readonly mypy=mypy==2.4.1 nanobind=nanobind==3.1.0

show_usage() {
  echo "$1"
  exit 0
}

reject_argument() {
  printf 'unexpected argument: %s\n%s\n' "$1" "$2" >&2
  exit 2
}

# python_environment PYTHON PACKAGE...: prints the folder that holds their programs. Each set of versions has its own.
python_environment() {
  local python=$1 environment
  environment=$cache/python-$({ "$python" --version && echo "${*:2}"; } | sha256sum | cut -c 1-16)
  if [[ ! -e $environment/complete || ! -x $environment/bin/python ]]; then
    "$python" -m venv --clear "$environment" >&2 || return
    "$environment/bin/python" -m pip install --quiet --disable-pip-version-check "${@:2}" >&2 || return
    touch "$environment/complete"
  fi
  echo "$environment/bin"
}

# nproc obeys OpenMP's variables, which say nothing about compilers.
core_count() { env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc; }

# In a container /proc/meminfo describes the host, so the cgroup's limit counts too.
available_memory_mb() {
  local available file limit
  available=$(($(sed -nE 's/^MemAvailable: +([0-9]+) kB/\1/p' /proc/meminfo) / 1024))
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    [[ -r $file ]] || continue
    limit=$(<"$file")
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit >> 20 < available)); then
      available=$((limit >> 20))
    fi
  done
  echo "$available"
}

# One job per core, or fewer where that many compilers would not fit in memory.
job_count() {
  local -r mb_per_job=1500
  local cores fitting
  cores=$(core_count)
  fitting=$(($(available_memory_mb) / mb_per_job))
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((fitting < 1 ? 1 : fitting < cores ? fitting : cores))}"
}
