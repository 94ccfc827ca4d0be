#pragma once

// Python marshals a flat record in a third of the time that it takes to print it as JSON, so the engine prints it, on
// another core. See "Services and records" in docs/internals/worker-protocol.md.

#include <string>
#include <string_view>

namespace sluice::script_module {

/// The block that marshalled records stand for. Throws Error, or ProtocolError if they are cut short.
std::string block_from_marshal(std::string_view marshalled);

}  // namespace sluice::script_module
