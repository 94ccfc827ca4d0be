#pragma once

// The driver of a Resumable processor. It begins a job for each flowfile, and resumes that once a run until it is done.

#include <sluice/actors/processors/drivers/driver.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {

class ResumableDriver final : public Driver {
 public:
  explicit ResumableDriver(const Resumable& resumable) : resumable_(resumable) {}

  void process(DriverRun& run, const Siblings& input, std::string& position, std::size_t& done) const override {
    const FlowFile flowfile = input[0];
    if (!run.job) run.job = resumable_.begin(flowfile, position, run.session);
    if (run.session.run(*run.job, input)) {
      run.job.reset();
      run.result.transaction.finished_parents.push_back(flowfile.uuid());
      done = 1;
    } else {
      position = run.job->position();
      run.result.is_interrupted = run.session.room() > 0;
      run.must_end = true;
    }
  }

 private:
  const Resumable& resumable_;
};

}  // namespace sluice::processors
