#pragma once

// Time zones, and date patterns in Java's syntax. The current time comes from Step::environment().

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/os/environment.hpp>
#include <sluice/flows/time/date_pattern.hpp>
#include <sluice/flows/time/time_zone.hpp>
