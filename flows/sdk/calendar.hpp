#pragma once

// Calendar fields and offsets from UTC, for code that prints or parses one fixed layout faster than a date pattern.

#include <sluice/flows/time/calendar.hpp>
#include <sluice/flows/time/offset.hpp>
