#pragma once

// The driver of a Plain processor. The drivers of the forms that derive from Plain derive from this.

#include <algorithm>

#include <sluice/actors/processors/drivers/driver.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {

class PlainDriver : public Driver {
 public:
  explicit PlainDriver(const Plain& plain) : plain_(plain) {}

  void process(DriverRun& run, const Siblings& input, std::string& /*position*/, std::size_t& done) const override {
    run.session.run(plain_, input, done);
  }

  std::uint64_t most_sent(std::uint64_t room, std::uint64_t flowfiles) const final { return std::min(room, flowfiles); }

 private:
  const Plain& plain_;
};

}  // namespace sluice::processors
