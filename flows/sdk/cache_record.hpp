#pragma once

// The stored form of the entries of the flow's cache.

#include <sluice/flows/model/cache_record.hpp>
