#pragma once

// For a listener whose protocol has no acknowledgements. Its senders will not send again what it has received, so it
// must hand that over before it stops.

#include <sluice/flows/sdk/processor.hpp>

namespace sluice {

class DrainingListener : public Listener {
 public:
  /// Called before stop(), when the processor or the engine stops and when a reload replaces the processor. It refuses
  /// new input, and sends what it has received, whatever room there is. Returns true to be called again, once that much
  /// is on its way to the disk. The step's stop token is never set, so it must end by itself within about a second of
  /// waiting. If it throws, it is called again, so its Step::on_abort() actions must keep the input. After three
  /// failures in a row that is logged, and stop() follows.
  virtual bool drain(Step& step) = 0;
};

}  // namespace sluice
