#pragma once

#include <optional>
#include <string>

#include <sluice/flows/sdk/expressions.hpp>

namespace sluice::files_module {

/// Whether an attribute has put `..` into `path`, which is the property's value for some flowfile. The flow's own text
/// and parameters may hold `..`: they are what is left with no attributes to read.
bool has_dot_dot_from_attribute(const Expression& property, const std::string& path);

/// The directory that the property's text names before its first `${...}`: `out/` for `out/${path}`, and the empty text
/// for `out-${year}`. Nothing if the property has no `${...}`, or leaves the whole path to one.
std::optional<std::string> stated_directory(const Expression& property);

}  // namespace sluice::files_module
