#pragma once

// For a property whose value is a path that attributes may help to build, such as `out/${path}`. Attributes may come
// from outsiders, who must not be able to lead the processor out of the directory that the flow names.

#include <optional>
#include <string>

#include <sluice/flows/sdk/expressions.hpp>

namespace sluice {

/// Whether an attribute has put `..` into `path`, which is the property's value for some flowfile. A `..` in the
/// flow's own text or in a parameter does not count.
bool has_dot_dot_from_attribute(const Expression& property, const std::string& path);

/// The directory that the property's text names before its first `${...}`: `out/` for `out/${path}`, and the empty text
/// for `out-${year}`. Nothing if the property has no `${...}`, or leaves the whole path to one.
std::optional<std::string> stated_directory(const Expression& property);

}  // namespace sluice
