#pragma once

#include <string>
#include <string_view>

namespace sluice::formats::avro {

/// A valid schema's JSON in a form that other programs accept, which an inferred one need not have. A field whose name
/// Avro does not allow gets another, and the old one as an alias. A union with two options that Avro cannot tell apart,
/// such as an int and a date, has a string in place of its scalars.
std::string portable_schema(std::string_view text);

}  // namespace sluice::formats::avro
