#!/usr/bin/env bash
# The quick checks, on the checkout: lint, types, and the tests that need no framework, server or browser.
set -euo pipefail
source "$(dirname "$0")/checkout.sh"

static_checks() {
  ruff check
  ruff format --check
  lint-imports
  mypy
  python scripts/make_wire.py --check
  cd frontend
  npm run -s lint
  npm run -s typecheck
  npm test -s
  node build.mjs --check
}

log=$(mktemp)
trap 'rm -f "$log"' EXIT
static_checks >"$log" 2>&1 &
beside=$!
status=0
pytest -q tests/layout tests/join tests/answers tests/docs tests/serving/test_{api,command_line,results_in_python}.py \
  --ignore tests/join/test_against_profile_plugin.py || status=$?
wait "$beside" || { status=$? && cat "$log"; }
if [ "$status" = 0 ]; then step "All passed"; else step "Failed"; fi
exit "$status"
