#include <algorithm>

#include <fmt/format.h>

#include <sluice/actors/cluster/coordination/state_head.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::coordination {
namespace {

/// A member asks only about its last few changes.
constexpr std::size_t max_runs = 16;
constexpr std::size_t max_segments = 512;
constexpr std::uint64_t min_bytes_to_compact = mebibytes(1).bytes;

}  // namespace

std::string StateHead::Segment::piece_name(std::uint64_t index) const { return fmt::format("{:016x}-{}", id, index); }

StateHead StateHead::decode(std::string_view bytes) {
  StateHead head;
  if (bytes.empty()) return head;
  Decoder in(bytes);
  for (std::size_t members = in.count(); members > 0; --members) {
    std::vector<Run>& runs = head.stored[in.member()];
    for (std::size_t count = in.count(); count > 0; --count)
      runs.push_back({static_cast<std::uint32_t>(in.number()), in.number(), in.number()});
  }
  for (std::size_t count = in.count(); count > 0; --count)
    head.segments.push_back({in.ordered(), in.number(), in.number()});
  overlay_changes(in.text(), head.recent);
  return head;
}

std::string StateHead::encode() const {
  Encoder out;
  out.number(stored.size());
  for (const auto& [member, runs] : stored) {
    out.number(member).number(runs.size());
    for (const Run& run : runs) out.number(run.term).number(run.first).number(run.last);
  }
  out.number(segments.size());
  for (const Segment& segment : segments) out.ordered(segment.id).number(segment.pieces).number(segment.bytes);
  return out.text(encode_changes(recent)).take();
}

bool StateHead::has_stored(MemberId member, std::uint64_t number) const {
  const auto runs = stored.find(member);
  return runs != stored.end() &&
         std::ranges::any_of(runs->second, [&](const Run& run) { return run.first <= number && number <= run.last; });
}

void StateHead::mark_stored(const Term& term, std::uint64_t number) {
  std::vector<Run>& runs = stored[term.primary];
  if (runs.empty() || runs.back().term != term.number) runs.push_back({term.number, number, number});
  runs.back().last = std::max(runs.back().last, number);
  if (runs.size() <= max_runs) return;
  runs[1].first = runs[0].first;
  runs.erase(runs.begin());
}

bool StateHead::needs_compaction() const {
  if (segments.size() < 2) return false;
  std::uint64_t later_bytes = 0;
  for (std::size_t index = 1; index < segments.size(); ++index) later_bytes += segments[index].bytes;
  return segments.size() > max_segments || later_bytes > std::max(segments.front().bytes, min_bytes_to_compact);
}

std::string encode_changes(const cluster::StateChanges& changes) {
  Encoder out;
  for (const auto& [key, value] : changes) {
    out.text(key).flag(value.has_value());
    if (value) out.text(*value);
  }
  return out.take();
}

void overlay_changes(std::string_view bytes, cluster::StateChanges& changes) {
  for (Decoder in(bytes); !in.at_end();) {
    std::optional<std::string>& value = changes[std::string(in.text())];
    value = in.flag() ? std::optional<std::string>(in.text()) : std::nullopt;
  }
}

}  // namespace sluice::coordination
