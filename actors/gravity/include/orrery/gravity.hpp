#pragma once

// Bodies under their own gravity: forces, integrators, and some systems to start from.

#include <orrery/gravity/added_force.hpp>
#include <orrery/gravity/body.hpp>
#include <orrery/gravity/forces.hpp>
#include <orrery/gravity/model.hpp>
#include <orrery/gravity/orbit.hpp>
#include <orrery/gravity/pull.hpp>
#include <orrery/gravity/ruined_run.hpp>
#include <orrery/gravity/simulation.hpp>
#include <orrery/gravity/systems.hpp>
#include <orrery/gravity/tree.hpp>
