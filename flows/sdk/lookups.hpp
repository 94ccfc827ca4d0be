#pragma once

// The interface of lookup services, which LookupRecord and others ask for a value by its key.

#include <sluice/flows/sdk/records/lookup_service.hpp>
