#!/usr/bin/env bash
# Create .venv and install ncf into it, with the extras named in $1. Does nothing when that is up to date.
set -euo pipefail
cd "$(dirname "$0")/.."

target=".${1:+[$1]}"
stamp=".venv/installed-${1:-plain}"
wanted=$(pwd; cat pyproject.toml constraints.txt)
if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
    echo "Installing ncf into .venv" >&2
    [[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv
    .venv/bin/pip install --quiet --constraint constraints.txt --editable "$target" >&2
    echo "$wanted" >"$stamp"
fi
