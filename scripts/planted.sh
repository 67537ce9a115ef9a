#!/usr/bin/env bash
# Records every case in tests/planted/cases.py, of which test.sh takes a sample, and checks the answers against what
# was planted. Arguments go to pytest: `-k keras2` chooses cases, and `--basetemp DIR` empties DIR and keeps the logs there.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

install_uv
build_wheel
environment tensorflow "$ENVS/uv/bin/python"

PLANTED_CROSS=whole "$ENVS/tensorflow/bin/pytest" -q tests/planted "$@"
