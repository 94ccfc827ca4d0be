#include <sluice/flows/modules/standard/text/line_groups.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::size_t max_groups = 100'000;
constexpr std::size_t max_slices = 2'000'000;
constexpr std::size_t max_key_bytes = 64 << 20;
// The more groups there are, the more is held, so that their slices are not tiny.
constexpr std::size_t least_held_bytes = 4 << 20;
constexpr std::size_t held_bytes_per_group = 512;
constexpr std::size_t few_groups = 4;  ///< that may each keep their buffer

[[noreturn]] void refuse_groups() {
  throw Error("its lines fall into too many groups (at most {}, and fewer for gigabytes): split the content first",
              max_groups);
}

}  // namespace

void LineGroups::add(std::size_t route, const std::string& key, std::string_view label, std::string_view line) {
  Group*& group = by_key_[route][key];
  if (group == nullptr) {
    key_bytes_ += key.size();
    if (groups_.size() == max_groups || key_bytes_ > max_key_bytes) refuse_groups();
    group = &groups_.emplace_back(Group{route, std::string(label)});
  }
  group->held += line;
  held_bytes_ += line.size();
  if (held_bytes_ >= least_held_bytes + held_bytes_per_group * groups_.size()) write_held();
}

void LineGroups::write_held() {
  for (Group& group : groups_) {
    if (group.held.empty()) continue;
    if (++slices_ > max_slices) refuse_groups();
    if (!charset_.is_utf8) {
      group.held =
          group.content.size() == 0 ? encode_text(group.held, charset_.name) : charset_.encode_more(group.held);
    }
    group.content.append(step_.store(group.held));
    group.held.clear();
    if (groups_.size() > few_groups) group.held.shrink_to_fit();
  }
  held_bytes_ = 0;
}

const std::deque<LineGroups::Group>& LineGroups::finish() {
  write_held();
  return groups_;
}

}  // namespace sluice::standard_module
