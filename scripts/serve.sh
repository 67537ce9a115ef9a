#!/usr/bin/env bash
# Serves the tab on the demo logs, and builds the bundle again on each save. Arguments go to TensorBoard.
set -euo pipefail
source "$(dirname "$0")/checkout.sh"

# The Profile plugin writes beside a profile, so it gets a copy.
copy=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$copy"' EXIT
cp -pR demo_logs "$copy"

node frontend/watch.mjs &
tensorboard --logdir "$copy/demo_logs" --host 127.0.0.1 "$@" &
wait $!
