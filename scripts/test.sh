#!/usr/bin/env bash
# Install if need be, and run pytest with these arguments. Set NCF_DATA_DIR to include the real-data tests.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh dev
# One thread for each worker. Tests of several threads ask for them.
OMP_NUM_THREADS=1 exec .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
