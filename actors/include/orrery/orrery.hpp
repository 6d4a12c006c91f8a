#pragma once

// All of Orrery, but for file formats (orrery/io/) and plain CAF actors (orrery/caf.hpp).

#include <orrery/actor.hpp>
#include <orrery/array.hpp>
#include <orrery/checkpoint.hpp>
#include <orrery/error.hpp>
#include <orrery/exact_sum.hpp>
#include <orrery/group.hpp>
#include <orrery/keyed.hpp>
#include <orrery/lattice.hpp>
#include <orrery/node.hpp>
#include <orrery/portal.hpp>
#include <orrery/random.hpp>
#include <orrery/ref.hpp>
#include <orrery/runtime.hpp>
#include <orrery/shuffle.hpp>
#include <orrery/supervisor.hpp>
#include <orrery/task.hpp>
#include <orrery/timeline.hpp>
#include <orrery/timer.hpp>
#include <orrery/when_all.hpp>
#include <orrery/workers.hpp>
