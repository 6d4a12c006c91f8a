#!/usr/bin/env bash
# Runs the libraries' tests under clang's sanitizers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CCACHE_BASEDIR=$PWD CCACHE_SLOPPINESS=pch_defines,time_macros

# usage: sanitize SANITIZERS TESTS_LEFT_OUT SUITE...   where a suite is FOLDER or FOLDER_NAME
sanitize() {
  local build=build/sanitize-${1%,*} suites=("${@:3}")
  cmake -B "$build" -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_CXX_FLAGS_RELEASE='-O1 -gline-tables-only' -DORRERY_SANITIZE="$1" \
    -DORRERY_WERROR=ON -DORRERY_BUILD_APPS=OFF --log-level=WARNING
  cmake --build "$build" --parallel "$(nproc)" --target "${suites[@]/#/test_}"
  ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    --label-regex "^($(IFS='|' && echo "${suites[*]}"))(_|\$)" --exclude-regex "$2"
}

# The sanitizers' own memory would count in two tests of what is in use, and Spin is not our code.
left_out='ten million elements|in under 1 GB|Spin finds'
sanitize address,undefined "$left_out" net libruntime io actors gravity
# ThreadSanitizer cannot see the hand-overs inside Debian's oneTBB, and needs many times 2 GiB to
# watch a message of that size, and minutes for the tangles of producers. In actors/ it looks for
# state that nodes share by mistake, which one suite for each kind of model shows.
sanitize thread "$left_out|offloaded work|parallel_for|2 GiB|any tangle" net libruntime \
  actors_{migration,visit,run_loop,domain,timeline_{population,standing_in},lattice_program,agent_outputs}
