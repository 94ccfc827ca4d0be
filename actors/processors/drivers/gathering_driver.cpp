#include <sluice/actors/processors/drivers/gathering_driver.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {

void GatheringDriver::process(DriverRun& run, const Siblings& input, std::string& /*position*/,
                              std::size_t& done) const {
  const auto gather = [&](const Siblings& offered, std::span<const Siblings> following) {
    run.session.run([&] {
      const std::size_t taken = gathering_.gather_groups(offered, following, run.session);
      std::size_t given = offered.count;
      for (auto group = following.begin(); given < taken && group != following.end(); ++group) given += group->count;
      if (taken > given) {
        throw Error("the processor's gather() returned {}, but it was given only {} flowfiles", taken, given);
      }
      done = taken;
    });
  };
  try {
    return gather(input, run.following);
  } catch (...) {
    if (input.count == 1 && run.following.empty()) throw;
    fault_in_flight();
  }
  // One of them is at fault. Trying the first alone tells whether it is that one.
  gather(input.part(0, 1), {});
}

void GatheringDriver::notice(DriverRun& run, const Gathering::Notice& notice) const {
  run.session.run([&] { gathering_.notice(notice, run.session); });
}

void GatheringDriver::end_input(DriverRun& run, bool is_drained) const {
  if (run.session.room() == 0) return;
  run.session.run([&] { run.result.tend_at = gathering_.tend(run.session, is_drained); });
}

}  // namespace sluice::processors
