#pragma once

// The uuid of a flowfile that a worker's session has created and not yet committed. The engine derives each uuid from a
// seed and a serial, so a worker cannot choose one: it reserves one, and hands it back with the flowfile's `output`.

#include <cstdint>
#include <span>

#include <sluice/flows/modules/script/host/frame.hpp>
#include <sluice/flows/sdk/triggered.hpp>

namespace sluice::script_module {

struct ReservedUuid {
  Uuid seed;
  std::uint64_t serial = 0;

  /// For a child of these inputs. The run must have no open session.
  static ReservedUuid reserve(TriggerRun& run, std::span<const InputId> parents);

  static ReservedUuid read(FrameReader& fields);
  void write(FrameWriter& out) const;

  Uuid uuid() const { return seed.derive(serial); }

  /// For a flowfile as TriggerRun::create() has returned it.
  void give_to(FlowFile& flowfile) const;
};

}  // namespace sluice::script_module
