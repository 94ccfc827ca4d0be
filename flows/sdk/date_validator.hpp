#pragma once

// Tells whether a text fits a date pattern and names a day that exists.

#include <sluice/flows/time/date_validator.hpp>
