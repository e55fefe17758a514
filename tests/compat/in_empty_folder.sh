#!/usr/bin/env bash
# Runs a command in a folder, and with a cache, of its own.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
RENSHU_CACHE=$scratch/cache "$@"
