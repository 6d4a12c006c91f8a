#!/usr/bin/env bash
# Builds a user's project whose warnings are stricter than ours, and are errors: by FetchContent of
# the last commit, and then against that copy's shared libraries once they have been installed and
# moved. tests/packaging/check.sh does the same against the static ones.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../tests/packaging/steps.sh"

# These are built by clang and not optimised, so that both of those stay supported.
clang=(-DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS="$strict")
targets='hello orrery' build_consumer fetched "${clang[@]}" -DBUILD_SHARED_LIBS=ON \
  -DORRERY_GIT_URL="file://$checkout" -DORRERY_GIT_TAG="$(git -C "$checkout" rev-parse HEAD)" \
  -DORRERY_BUILD_APPS=ON
try fetched/build/hello "$(find fetched/build -type f -name orrery)"
if ninja -C fetched/build -t commands hello | grep -F 'hello.cpp.o -c' |
  grep -E -- ' -(w|Wshadow|Wconversion|Wno-[a-z-]+|fno-semantic-interposition) '; then
  echo "packaging: Orrery's own flags have reached the user's program" >&2
  exit 1
fi

cmake --install fetched/build --prefix elsewhere >/dev/null
mv elsewhere shared
rm -rf fetched
build_consumer hidden "${clang[@]}" -DCMAKE_PREFIX_PATH="$scratch/shared" \
  -DCMAKE_CXX_VISIBILITY_PRESET=hidden
readelf --dynamic hidden/build/hello | grep -F liborrery_runtime.so
try hidden/build/hello shared/bin/orrery
