#pragma once

// Attributes as a plain value, by name. A flowfile's own attributes are shared layers instead: see
// model/attributes.hpp.

#include <functional>
#include <map>
#include <string>

namespace sluice {

using AttributeMap = std::map<std::string, std::string, std::less<>>;

}  // namespace sluice
