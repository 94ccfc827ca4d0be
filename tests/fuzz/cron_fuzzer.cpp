#include <cstdint>
#include <cstdlib>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/time/cron.hpp>

/// The input is a schedule and, after a line break, perhaps a time zone.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t end = input.find('\n');
  try {
    const sluice::time::Cron cron(input.substr(0, end),
                                  end == std::string_view::npos ? "Europe/Paris" : input.substr(end + 1));
    sluice::TimePoint time = std::chrono::sys_days(std::chrono::year(2026) / 3 / 29);
    for (int turn = 0; turn < 4; ++turn) {
      const auto next = cron.next_after(time);
      if (!next) break;
      if (*next <= time) std::abort();
      time = *next;
    }
  } catch (const sluice::Error&) {
    return 0;
  }
  return 0;
}
