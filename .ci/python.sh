#!/usr/bin/env bash
# Lints all Python, and checks the types of what is not a test. The peers that it imports need not
# be installed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tools=${XDG_CACHE_HOME:-$HOME/.cache}/orrery/linters
[[ -x $tools/bin/python ]] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check 'ruff==0.14.*' 'mypy==1.18.*' \
  "$(grep ^numpy apps/python/requirements.txt)"

git ls-files -z '*.py' '*.pyi' | xargs -0 "$tools/bin/ruff" check --no-cache
git ls-files -z '*.py' '*.pyi' | xargs -0 "$tools/bin/ruff" format --no-cache --check
git ls-files -z '*.py' '*.pyi' ':!tests' |
  xargs -0 "$tools/bin/mypy" --strict --cache-dir build/mypy \
    --ignore-missing-imports --allow-subclassing-any --allow-untyped-decorators
