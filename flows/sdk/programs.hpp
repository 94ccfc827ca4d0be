#pragma once

// Starting other programs.

#include <sluice/flows/os/spawn.hpp>
