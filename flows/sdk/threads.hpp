#pragma once

// For long work: sharing it among idle threads, and ending it early when the engine stops.

#include <sluice/flows/base/abandonable.hpp>
#include <sluice/flows/base/executor.hpp>
#include <sluice/flows/base/interruption.hpp>
