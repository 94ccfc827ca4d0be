#pragma once

// The properties by which a record reader or writer learns how dates, times and numbers are written as text.

#include <vector>

#include <sluice/flows/records/value_formats.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records {

/// `Date Format`, `Time Format` and `Timestamp Format`.
std::vector<PropertySpec> temporal_format_properties();

PropertySpec decimal_separator_property();
PropertySpec thousands_separator_property();

/// Reads those of the properties above that the spec has, and refuses an invalid value. The others take their defaults.
ValueFormats read_value_formats(Setup& setup);

}  // namespace sluice::records
