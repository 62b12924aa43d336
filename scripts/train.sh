#!/usr/bin/env bash
# Install if need be, and run ncf-train with these arguments.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/scripts/setup.sh"
exec "$root/.venv/bin/ncf-train" "$@"
