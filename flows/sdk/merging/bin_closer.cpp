#include <string>

#include <sluice/flows/sdk/merging/bin_closer.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {

using namespace merge_reason;

std::string_view completion_reason(std::string_view reason) {
  if (reason == full_enough) return "Bin is full enough";
  if (reason == too_old) return "Bin has reached Max Bin Age";
  if (reason == evicted) return "Maximum number of bins has been exceeded";
  return reason == exhausted ? "Fragments are missing" : "Bin is full";
}

void BinCloser::close(Bin bin, const Bin* stored, std::string_view reason, std::string_view why) {
  bin.reason = reason;
  if (bin.fragment_set && bin.failure_reason.empty() && bin.fragment_set->count != bin.load.count) {
    const std::optional<std::uint64_t> count = bin.fragment_set->count;
    bin.missing =
        bins_.members(bin).marks(BinMembers::Mark::arrived).missing(bin.fragment_set->first_index, count.value_or(0));
    if (count && bin.load.count > *count) {
      bin.failure_reason =
          fmt::format("its group has {} fragments, but a fragment.count of {}", bin.load.count, *count);
    } else if (!rules_.merges_incomplete) {
      const std::string lack = count ? fmt::format("its group lacks {} of {} fragments (fragment.index {})",
                                                   *count - bin.load.count, *count, bin.missing)
                                     : "no fragment of its group has a fragment.count";
      bin.failure_reason = fmt::format("{}, and {}; to merge what there is, set Missing Fragments to merge", lack, why);
    } else if (!count) {
      bin.missing += bin.missing.empty() ? "unknown" : ", unknown";
    }
  }
  bins_.close(bin, stored);
}

bool BinCloser::evict() {
  if (rules_.defragments || bins_.open_count() <= rules_.max_bins) return false;
  const std::optional<Bin> ready = bins_.oldest_ready();
  const Bin bin = ready ? *ready : bins_.oldest().value();
  close(bin, &bin, ready ? full_enough : evicted);
  return true;
}

bool BinCloser::close_next(bool is_drained) {
  if (const std::optional<Bin> bin = bins_.next_exhausted()) {
    close(*bin, &*bin, exhausted, "no more can come");
    return true;
  }
  if (const std::optional<Bin> bin = is_drained ? bins_.oldest_ready() : std::nullopt) {
    close(*bin, &*bin, full_enough);
    return true;
  }
  if (const std::optional<Bin> bin = bins_.next_flushed()) {
    if (!bin->fragment_set || !bin->fragment_set->is_followed) close(*bin, &*bin, too_old, "the input has ended");
    return true;
  }
  if (const std::optional<TimePoint> due = deadline(); due && *due <= step_.environment().now()) {
    const Bin oldest = bins_.oldest().value();
    close(oldest, &oldest, too_old, "it has reached Max Bin Age");
    return true;
  }
  return is_drained && evict();
}

std::optional<TimePoint> BinCloser::deadline() {
  const std::optional<Bin> oldest = rules_.max_age ? bins_.oldest() : std::nullopt;
  return oldest ? std::optional(oldest->opened + *rules_.max_age) : std::nullopt;
}

}  // namespace sluice
