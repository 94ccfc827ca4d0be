#include <spdlog/logger.h>

#include <sluice/actors/cluster/node/node_troubles.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::cluster {
namespace {

/// They go into a znode.
constexpr std::size_t max_text_bytes = 2000;

}  // namespace

void NodeTroubles::set(Cause cause, const std::string& text) {
  const std::string shown = printable(text.substr(0, max_text_bytes));
  const std::lock_guard lock(mutex_);
  if (std::exchange(texts_[cause], shown) == shown) return;
  if (!shown.empty()) {
    logger_->warn("{}", shown);
  } else if (cause == Cause::zookeeper) {
    logger_->info("in touch with ZooKeeper again");
  }
  on_change_(texts());
}

std::vector<std::string> NodeTroubles::all() const {
  const std::lock_guard lock(mutex_);
  return texts();
}

std::vector<std::string> NodeTroubles::texts() const {
  std::vector<std::string> texts;
  for (const auto& [cause, text] : texts_) {
    if (!text.empty()) texts.push_back(text);
  }
  return texts;
}

}  // namespace sluice::cluster
