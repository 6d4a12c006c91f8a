#pragma once

// Actors, arrays, groups, timelines, lattices and runs. These have headers of their own: agents
// (orrery/particles.hpp), processes (orrery/process.hpp), N-body systems (orrery/gravity.hpp),
// grammars, file formats (orrery/io/), plain CAF actors and programs that call MPI.

#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/checkpoint.hpp>
#include <orrery/cluster.hpp>
#include <orrery/domain.hpp>
#include <orrery/error.hpp>
#include <orrery/exact_sum.hpp>
#include <orrery/group.hpp>
#include <orrery/keyed.hpp>
#include <orrery/lattice.hpp>
#include <orrery/node.hpp>
#include <orrery/portal.hpp>
#include <orrery/random.hpp>
#include <orrery/ref.hpp>
#include <orrery/run_loop.hpp>
#include <orrery/runtime.hpp>
#include <orrery/shuffle.hpp>
#include <orrery/supervisor.hpp>
#include <orrery/task.hpp>
#include <orrery/timeline.hpp>
#include <orrery/timer.hpp>
#include <orrery/when_all.hpp>
#include <orrery/work_pool.hpp>
#include <orrery/workers.hpp>
