# Sourced by serve.sh and check.sh. Runs the code of this checkout, and installs the tools only if they are missing.
source "$(dirname "${BASH_SOURCE[0]}")/environments.sh"

if [ ! -x "$ENVS/current/bin/graphtrace" ]; then
  step "Set up, this once"
  install_uv
  build_wheel
  environment current "$ENVS/uv/bin/python"
fi
[ -d frontend/node_modules ] || (cd frontend && npm ci --no-audit --no-fund)
# The installed wheel gives TensorBoard our entry point, and the checkout comes before it on the path.
export PATH="$ENVS/current/bin:$PATH" PYTHONPATH="$PWD"
