#!/usr/bin/env bash
# usage: .ci/fuzz.sh SECONDS [TARGET...]
#
# Builds Orrery for libFuzzer, with sanitizers, and fuzzes each target of tests/fuzz for so long.
# A run goes on from what earlier ones have reached. An input that shows a fault is left in
# build/fuzz/finds: mend the fault, and keep the input in tests/fuzz/inputs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
seconds=${1:?usage: .ci/fuzz.sh SECONDS [TARGET...]}
targets=("${@:2}")
[[ ${#targets[@]} -gt 0 ]] || mapfile -t targets < <(ls tests/fuzz/inputs)

# For a short run, FUZZ_OPTIMISE=-O0 saves more in building than it loses in fuzzing.
flags="${FUZZ_OPTIMISE:--O1} -gline-tables-only -D_GLIBCXX_ASSERTIONS"
flags+=" $(echo -fsanitize{,-coverage}-ignorelist="$PWD/tests/fuzz/unwatched.txt")"
build=build/fuzz
cmake -B $build -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DORRERY_FUZZ=ON -DORRERY_WITH_MPI=OFF \
  -DCMAKE_CXX_FLAGS_RELEASE="$flags" --log-level=WARNING
cmake --build $build --parallel "$(nproc)" --target fuzzer

status=0
for target in "${targets[@]}"; do
  mkdir -p $build/finds "$build/corpus/$target"
  log=$build/$target.log
  find tests/fuzz/dictionaries \( -name numbers.dict -o -name "$target.dict" \) \
    -exec cat {} + >$build/words.dict
  # Most readers take a file, which is written for each input.
  if TMPDIR=/dev/shm $build/tests/fuzzer --target="$target" -max_total_time="$seconds" -timeout=20 \
    -max_len=8192 -close_fd_mask=3 -dict=$build/words.dict -artifact_prefix="$build/finds/$target-" \
    "$build/corpus/$target" "tests/fuzz/inputs/$target" 2>"$log"; then
    echo "$target: $(tail -n 1 "$log")"
  else
    echo "$target: FAILED, see $log"
    status=1
  fi
done
exit $status
