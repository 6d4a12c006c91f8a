#!/usr/bin/env bash
# usage: expect_refusal.sh ADVICE 'COMPILER FLAGS...' ARGUMENTS...
# Passes if the compiler reports exactly one error, which gives ADVICE, in a screenful of messages.
set -u
read -r -a compiler <<<"$2"
output=$("${compiler[@]}" "${@:3}" 2>&1)
echo "$output"
[[ $(grep -c 'error: ' <<<"$output") -eq 1 ]] &&
  grep 'error: ' <<<"$output" | grep -qF "$1" &&
  [[ $(grep -cvE '^ *[0-9]* \||^(In file included| +) from ' <<<"$output") -le 20 ]]
