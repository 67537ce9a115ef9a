#!/usr/bin/env bash
# Sets up and runs every check. It needs Python 3.11 or later and Node 20 or later, and installs the rest.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

step "Set up"
install_uv
build_wheel
environment current "$ENVS/uv/bin/python"
environment tensorflow "$ENVS/uv/bin/python"
environment oldest "$(python_310)"
install_chromium
install_other_renderers
export PATH="$ENVS/current/bin:$PATH"

step "Frontend: lint, types, tests, and that its generated types and the committed bundle are fresh"
python scripts/make_wire.py --check
(cd frontend && npm ci --no-audit --no-fund && npm run lint && npm run typecheck && npm test && node build.mjs --check)

step "Python: lint, types and imports"
ruff check
ruff format --check
mypy
lint-imports

# The tests import the installed wheel, not the checkout.
step "With the current TensorFlow, and with the oldest versions on Python 3.10"
"$ENVS/oldest/bin/pytest" -q -p no:cacheprovider tests/with_tensorflow tests/installed tests/answers >"$ENVS/oldest.log" 2>&1 &
oldest=$!
status=0
"$ENVS/tensorflow/bin/pytest" -q tests/with_tensorflow || status=$?
wait "$oldest" || status=$?
cat "$ENVS/oldest.log"
[ "$status" = 0 ] || exit "$status"

step "The tutorial, and the examples in the docs that record"
"$ENVS/tensorflow/bin/pytest" -q tests/docs/test_recording.py

step "Against planted answers"
"$ENVS/tensorflow/bin/pytest" -q tests/planted

step "Without TensorFlow, and in the browser"
pytest -q -n 2 --dist loadfile --ignore tests/with_tensorflow
