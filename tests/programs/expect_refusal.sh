#!/usr/bin/env bash
# usage: expect_refusal.sh ADVICE 'COMPILER FLAGS...' ARGUMENTS...
# Passes if the compiler reports exactly one error, which gives ADVICE, in a screenful.
set -u
read -r -a compiler <<<"$2"
output=$("${compiler[@]}" "${@:3}" 2>&1)
echo "$output"
[[ $(grep -c 'error: ' <<<"$output") -eq 1 ]] &&
  grep 'error: ' <<<"$output" | grep -qF "$1" &&
  [[ $(wc -l <<<"$output") -le 30 ]]
