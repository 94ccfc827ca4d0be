#pragma once

// Temporary files that count against the disk budget, for a processor whose work does not fit in memory.

#include <sluice/flows/model/scratch_space.hpp>
