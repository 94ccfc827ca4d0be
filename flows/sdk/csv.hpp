#pragma once

// CSV: dialects, a streaming scanner, and the quoting of a single field.

#include <sluice/flows/expression/csv_field.hpp>
#include <sluice/flows/formats/csv/dialect.hpp>
#include <sluice/flows/formats/csv/scanner.hpp>
