#!/usr/bin/env bash
# usage: command_lines.sh ORRERY PART
# Every command, flag, field of --json and exit status of the first release.
# shellcheck disable=SC2016  # The dollars in patterns and jq's programs are their own.
set -euo pipefail
program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
set -x

orrery() { "$program" "$@"; }

# usage: gives CONDITION ARGUMENTS...
gives() {
  orrery "${@:2}" --json >result.json
  jq --exit-status 'def near($x; $by): . - $x | fabs <= $by;
    def numbers_in(f): [f | type == "number"] | all; '"$1" result.json ||
    { cat result.json; return 1; }
}

# usage: exits STATUS ARGUMENTS...
exits() {
  local status=0
  orrery "${@:2}" || status=$?
  [[ $status -eq $1 ]]
}

hash_of() { orrery "$@" --json | jq --exit-status .state_hash; }

# Each file starts as its extension says.
are_written() {
  local -A marks=([png]=PNG [gif]=GIF8 [npy]=NUMPY [svg]='<svg' [dot]=digraph [gv]=digraph
    [vti]=ImageData [vtp]=PolyData [pvd]=Collection [pgm]=P5)
  for file; do grep -qa -m1 "${marks[${file##*.}]}" "$file"; done
}

# usage: resumes FLAG ARGUMENTS...
# A run that is saved at 4 steps ends, on other nodes, as an unbroken one of 6 does.
resumes() {
  local unbroken
  unbroken=$(hash_of "${@:2}" "$1" 6)
  orrery "${@:2}" "$1" 5 --checkpoint saved --every 4
  gives ".resumed_from == 4 and .state_hash == $unbroken" "${@:2}" "$1" 6 --resume saved --nodes 2
}

part_options() {
  orrery --version | grep -E '^orrery [0-9]+\.[0-9]+\.[0-9]+'
  orrery --help | grep nbody
  orrery heat -h | grep -e --size
  exits 2
  exits 2 heat --size 8x8 --steps 1 --no-such-flag
  exits 2 heat --size 8x8 --steps 1 --nodes 0
  exits 2 life absent.rle --steps 1

  local heat=(heat --size 16x16 --steps 4) same
  same=".state_hash == $(hash_of "${heat[@]}")"
  gives "$same" "${heat[@]}" --nodes=3 --workers 2 --transport threads --memory-cap 100MB
  gives "$same" "${heat[@]}" --nodes 2 --transport shm --host-timeout 0 --trace run.trace
  gives "$same" "${heat[@]}" --replay run.trace
  gives "$same" "${heat[@]}" --nodes 4 --transport switch --shuffle 1 --measure-time
  gives '.virtual_seconds > 0 and .messages > 0 and .bytes > 0 and
    (.busiest_links[0] | (.link | type == "string") and .bytes > 0 and .utilisation <= 1)' \
    "${heat[@]}" --transport switch --fabric mesh:2x2,startup=10us --link-load load.svg
  are_written load.svg
  ORRERY_TRANSPORT=switch ORRERY_NODES=2 gives '.messages > 0' "${heat[@]}"
  exits 1 "${heat[@]}" --transport switch --fabric crossbar,kill=1@1ns --nodes 2

  for signal in INT TERM; do
    env --default-signal "$program" heat --size 64x64 --steps 1000000000 --checkpoint $signal \
      --every 1000 --json >stopped.json &
    local job=$! status=0
    until compgen -G "$signal/orrery-checkpoint-*/manifest"; do kill -0 $job; sleep 0.1; done
    kill -$signal $job
    wait $job || status=$?
    [[ $status -eq $((128 + $(kill -l $signal))) ]]
    jq --exit-status ".stopped_at >= 1000 and .checkpoint == \"$signal\"" stopped.json
  done
}

part_nbody() {
  # Two unit masses, 2 apart on a circle: with G = 4 the energy is -1 and the period 2 pi.
  printf 'mass,x,y,vx,vy\n1,1,0,0,1\n1,-1,0,0,-1\n' >pair.csv
  for integrator in leapfrog euler hermite; do
    gives '.bodies == 2 and .time == 3.14159265 and .steps == 3142 and .energy_initial == -1 and
      (.energy_final | near(-1; 1e-3)) and (.energy_error | fabs < 1e-3)' nbody pair.csv --G 4 \
      --integrator $integrator --dt 0.001 --until 3.14159265 --out end.csv --precision f64
    [[ $(head -1 end.csv) == mass,x,y,z,vx,vy,vz ]]
    awk -F, 'NR == 2 { exit !($2 < -0.99 && $2 > -1.01) }' end.csv
  done
  gives '.energy_final | near(-1; 1e-5)' nbody pair.csv --G 4 --integrator hermite --accuracy 0.01 \
    --until 1
  printf '0 0 0 9 0 0 0 2\n3 0 0 9 0 0 0 5\n' >rest.txt
  gives '.energy_initial | near(-2; 1e-12)' nbody rest.txt --columns x,y,z,_,vx,vy,vz,m \
    --softening 4 --dt 0.1 --steps 0

  gives '.bodies == 3 and (.energy_initial | near(-1.28714; 1e-4))' nbody --generate figure-eight \
    --log log.csv --snapshots at.pvd --animation run.gif --picture end.png --frames 2 --out end.vtp
  [[ $(head -1 log.csv) == step,time,energy,kinetic,potential,px,py,pz,lx,ly,lz* ]]
  [[ $(wc -l <log.csv) -eq 4 ]]
  gives '.bodies == 9' nbody --generate solar-system --steps 2 --snapshots at.csv --out end.npy
  gives '.bodies == 100 and .picture == "end.png"' nbody --generate galaxies --bodies 100 \
    --steps 2 --snapshots at.npy --picture end.png
  are_written at.pvd run.gif end.png end.vtp end.npy at_0000.npy at_0000.vtp
  [[ $(wc -l <at_0000.csv) -eq 10 ]]

  local plummer=(nbody --generate plummer --bodies 64 --blocks 4)
  gives '.blocks == 4 and .schedule == "cube" and (.instruction_set | type == "string") and
    numbers_in(.seconds, .interactions_per_second, .virtual_stepping_seconds)' "${plummer[@]}" \
    --steps 2 --schedule cube --precision f32 --transport switch --nodes 4
  [[ $(hash_of "${plummer[@]}" --steps 0 --seed 2) != $(hash_of "${plummer[@]}" --steps 0) ]]
  resumes --steps "${plummer[@]}" --schedule ring
}

part_life() {
  printf 'x = 3, y = 3, rule = B3/S23\nb2o$2o$bo!\n' >pentomino.rle
  gives '.population == 116 and .steps == 1103 and .rule == "B3/S23" and numbers_in(.seconds)' \
    life pentomino.rle --steps 1103 --out ashes.rle --picture ashes.png
  gives '.population == 116' life ashes.rle --steps 2 --picture ashes.gif --frames 2
  are_written ashes.png ashes.gif

  # A glider goes round a torus, and ends as a block in a corner.
  printf '!Name: glider\n.O.\n..O\nOOO\n' >glider.cells
  printf '#Life 1.05\n#P -1 -1\n.*\n..*\n***\n' >glider.lif
  printf '#Life 1.06\n0 -1\n1 0\n-1 1\n0 1\n1 1\n' >glider.life
  local start
  start=$(hash_of life glider.cells --size 9x9 --boundary periodic --steps 0)
  gives ".state_hash == $start and .size == \"9x9\" and .boundary == \"periodic\"" \
    life glider.lif --rule 23/3:T9,9 --steps 36 --tile 1 --sync async
  gives '.population == 4 and .boundary == "dead"' life glider.life --size 9x9 --boundary dead \
    --steps 36 --tile 3x3 --sync global --nodes 2
  gives '.population == 0' life glider.cells --rule B/S --steps 1
  resumes --steps life pentomino.rle --sync local
}

part_heat() {
  gives '.size == "20x10" and .steps == 30 and .max_error < 1e-9 and .total_heat > 0 and
    .analytic_decay > 0 and .analytic_decay < 1 and numbers_in(.seconds, .cells_per_second)' \
    heat --size 20x10 --steps 30 --out end.npy --picture end.png --tile 5 --sync global
  gives '.size == "6x6x6" and .max_error < 1e-9' heat --size 6x6x6 --steps 8 --tile 3x3x2 \
    --out end.vti --picture run.gif --frames 4
  are_written end.npy end.png end.vti run.gif
  resumes --steps heat --size 12x12
  exits 2 heat --size 13x12 --steps 6 --resume saved
}

part_stereo() {
  # The same noise in both views, 2 pixels apart.
  view() {
    awk -v shift="$1" 'BEGIN { print "P2 32 16 255"
      for (y = 0; y < 16; ++y) for (x = shift; x < 32 + shift; ++x)
        print (x * x * 37 + y * 91) % 251 }'
  }
  view 0 >left.pgm
  view 2 >right.pgm
  local stereo=(stereo left.pgm right.pgm --labels 4 --steps 10)
  gives '.size == "32x16" and .labels == 4 and .steps == 10 and .tile_messages > 0 and
    .proxel_messages == 10 * (4 * 512 - 64 - 32) and numbers_in(.seconds) and has("state_hash")' \
    "${stereo[@]}" --out depth.pgm --scale 10 --tile 8 --sync async --picture run.gif --frames 2
  [[ $(tail -c $((8 * 32 + 16)) depth.pgm | od -An -N1 -tu1) -eq 20 ]]
  orrery "${stereo[@]}" --latest --out depth.png
  are_written depth.pgm depth.png run.gif
}

part_epidemic() {
  printf 'source,target\n10,20\n10,30\n20,40\n30,50\n30,60\n70,80\n' >contacts.csv
  gives '.new_cases == [1, 2, 3] and .people == 8 and .total_cases == 6 and .peak_day == 2 and
    .peak_infectious == 3 and .still_infectious == 0' epidemic contacts.csv --start 10 \
    --transmission 1 --infectious-days 1 --days 9 --out curves.csv --plot curves.svg \
    --cases cases.csv
  [[ $(head -2 curves.csv) == $'day,new_cases,susceptible,infectious,recovered\n0,1,7,1,0' ]]
  [[ $(head -1 cases.csv) == id,infected_on,recovered_on ]]
  grep -x 60,2,3 cases.csv
  are_written curves.svg

  printf '%%%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n' >path.mtx
  gives '.new_cases == [1, 2]' epidemic path.mtx --start 2 --transmission 1 --infectious-days 1
  local town=(epidemic --generate 500 --contacts 6 --transmission 0.5 --infectious-days 3 --seed 4)
  gives ".people == 500 and numbers_in(.migrations) and .state_hash == $(hash_of "${town[@]}")" \
    "${town[@]}" --balance --nodes 3
  resumes --days "${town[@]}"
}

write_countdown() {
  cat >countdown.grammar <<'EOF'
param n = 3
message Count(k)
actor Counter {
  on Count(k) when k > 0 { emit k  send Count(k - 1) to self }
  on Count(k) when k == 0 {}
}
start { new counter = Counter  send Count(n) to counter }
EOF
}

part_grammar() {
  write_countdown
  gives '.output == [2, 1] and .rewrites == 3' grammar run countdown.grammar --set n=2 --nodes 2 \
    --before first.dot --after last.svg --steps step.gv --history run.trace --max-size 100
  are_written first.dot last.svg step-000.gv step-003.gv
  gives .complete trace run.trace
  exits 1 grammar run countdown.grammar --max-rewrites 2
  exits 1 grammar run countdown.grammar --set n=-1
  exits 2 grammar run countdown.grammar --set m=1

  gives '.configurations == 5 and .terminal == 1 and .stuck == 0 and .endless == 0 and .confluent' \
    grammar explore countdown.grammar --full --max-configurations 99 --max-size 99 \
    --max-memory 9999999
  gives '.stuck == 1 and (.stuck_example | .derivation == [] and (.end | length > 0))' \
    grammar explore countdown.grammar --set n=-1
  sed 's/send Count(n) to counter/& &/' countdown.grammar >race.grammar
  gives '.terminal == 2 and (.confluent | not) and
    (.race_example | length == 2 and .[0].end != .[1].end and (.[0].derivation | length == 6))' \
    grammar explore race.grammar --set n=2
}

part_trace() {
  write_countdown
  orrery grammar run countdown.grammar --history run.trace
  # The start, the counter's creation and four rewrites, each after the one before.
  gives 'def load: numbers_in(.events, .seconds, .bytes);
    .complete and .nodes == 1 and .actors == 2 and .events == 6 and .depth == 6 and
    numbers_in(.bytes, .elapsed_seconds, .work_seconds, .critical_path_seconds,
      .critical_path_events, .parallelism) and
    (.on_critical_path | length == 1 and (.[0] | load and has("actor_type") and has("message"))) and
    (.load_by_node[0] | load and .node == 0 and .events == 6) and
    (.heaviest_actors[0] | load and .node == 0 and has("actor")) and
    (.heaviest_edges[0] | load and has("from") and has("to") and has("message"))' \
    trace run.trace --top 1 --perfetto run.json --dot run.svg
  jq --exit-status '.traceEvents | length >= 6' run.json
  gives '(.actors[1] | .actor == "Counter#1" and .node == 0 and .version == 2) and
    (.messages[0] | .message == "Count@3" and .from == .to and has("bytes"))' \
    trace run.trace --at 3 --dot cut.dot
  gives '.messages == []' trace run.trace --at 1000s
  gives '(.first.messages | length == 1) and .last.messages == [] and
    (.inheritance[1] | .heir == "Counter#1" and (.of | sort) == ["Count@3", "Counter#1"])' \
    trace run.trace --from past:2 --to end
  are_written run.svg cut.dot
}

part_plan() {
  local fabric=(--fabric 'hypercube:3,startup=10us,hop=0ns,bandwidth=1GB/s')
  gives '.chosen as $chosen | any(.candidates[]; .name == $chosen) and
    (.candidates[] | select(.name == "cube") | .startups == 7 and (.volume | near(7 / 3; 1e-6)) and
      (.link_load | near(7 / 3; 1e-6)) and (.predicted_seconds | near(7 * 20e-6; 1e-9)) and
      (.emulated_seconds | near(7 * 20e-6; 1e-5))) and
    (.crossovers[0] | .from_bytes > 0 and has("name"))' \
    plan all-to-all-broadcast "${fabric[@]}" --bytes 30000 --emulate --plot plan.svg
  are_written plan.svg
  gives '.candidates[] | select(.name == "direct") | .startups == 7 and .volume == 7' \
    plan complete-exchange "${fabric[@]}" --bytes 8
}

part_mpiexec() {
  local mpi=(--mpi "$(command -v mpiexec.openmpi)")
  orrery mpiexec "${mpi[@]}" --fabric mesh:1x2 --dry-run --json echo word |
    jq --exit-status '.mpi == "Open MPI" and .environment.FI_PROVIDER == "orrery" and
      .environment.ORRERY_FI_FABRIC == "mesh:1x2" and .command[-1] == "word"'
  export OMPI_MCA_oob_tcp_if_include=lo
  [[ $(orrery mpiexec "${mpi[@]}" -n 2 echo --nodes) == $'--nodes\n--nodes' ]]
  exits 7 mpiexec "${mpi[@]}" -np 1 sh -c 'exit 7'
  ORRERY_FI_STATS=1 orrery mpiexec "${mpi[@]}" -n 2 "$program" heat --size 8x8 --steps 1 \
    --transport mpi 2>&1 | grep orrery-fi
}

"part_$2"
