#pragma once

// The form for processors that take and send flowfiles as they choose.

#include <sluice/flows/sdk/processor.hpp>

namespace sluice {

class Triggered : public InputProcessor {
 public:
  ProcessorForm as_form() final { return this; }
};

}  // namespace sluice
