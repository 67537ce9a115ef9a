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

# The tests import the installed wheel, not the checkout. Those that record mostly sleep or use one core, so they run
# beside the rest.
with_frameworks() {
  local status=0
  step "With the current TensorFlow, and the tutorial and the examples that record"
  "$ENVS/tensorflow/bin/pytest" -q -p no:cacheprovider tests/with_tensorflow || status=$?
  "$ENVS/tensorflow/bin/pytest" -q -p no:cacheprovider tests/docs/test_recording.py || status=$?
  step "Against planted answers"
  "$ENVS/tensorflow/bin/pytest" -q -p no:cacheprovider tests/planted || status=$?
  step "Done with the frameworks"
  return "$status"
}

with_frameworks >"$ENVS/frameworks.log" 2>&1 &
beside=$!
status=0
step "With the oldest versions, on Python 3.10"
nice "$ENVS/oldest/bin/pytest" -q -p no:cacheprovider tests/with_tensorflow tests/installed tests/answers tests/pytorch ||
  status=$?
step "Without TensorFlow, and in the browser"
nice pytest -q -n 2 --dist loadfile --ignore tests/with_tensorflow --durations 12 || status=$?
wait "$beside" || status=$?
cat "$ENVS/frameworks.log"
if [ "$status" = 0 ]; then step "All passed"; else step "Failed"; fi
exit "$status"
