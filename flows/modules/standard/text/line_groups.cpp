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

std::size_t& LineGroups::place_of(std::size_t route, const std::string& key) {
  if (key.empty()) {
    without_key_->resize(routes_);
    return (*without_key_)[route];
  }
  by_key_.resize(routes_);
  return by_key_[route][key];
}

void LineGroups::add(std::size_t route, const std::string& key, std::string_view label, std::string_view line) {
  std::size_t& place = place_of(route, key);
  if (place == 0) {
    key_bytes_ += key.size();
    if (groups_->size() == max_groups || key_bytes_ > max_key_bytes) refuse_groups();
    groups_->push_back({route, std::string(label)});
    place = groups_->size();
  }
  (*groups_)[place - 1].held += line;
  held_bytes_ += line.size();
  if (held_bytes_ >= least_held_bytes + held_bytes_per_group * groups_->size()) write_held();
}

void LineGroups::write_held() {
  for (Group& group : *groups_) {
    if (group.held.empty()) continue;
    if (++slices_ > max_slices) refuse_groups();
    if (!charset_.is_utf8) {
      group.held =
          group.content.size() == 0 ? encode_text(group.held, charset_.name) : charset_.encode_more(group.held);
    }
    group.content.append(step_.store(group.held));
    group.held.clear();
    if (groups_->size() > few_groups) group.held.shrink_to_fit();
  }
  held_bytes_ = 0;
}

const std::vector<LineGroups::Group>& LineGroups::finish() {
  write_held();
  return *groups_;
}

}  // namespace sluice::standard_module
