#include <algorithm>
#include <iterator>
#include <utility>

#include <sluice/flows/waiting/signals/waiter_pages.hpp>

namespace sluice::waiting {
namespace {

constexpr std::string_view order_key = "o";
constexpr std::size_t max_cached_bytes = mebibytes(16).bytes;

}  // namespace

WaiterPlace WaiterPages::add(const WaitStart& start, const Waiter& waiter, const Siblings& flowfiles) {
  if (!open_ || !open_->accepts(start, waiter)) {
    close();
    const std::optional<StoredValue> last = table_.get(order_key);
    open_.emplace(last ? Decoder(last->bytes).number() + 1 : 0, start, waiter.patience);
  }
  return open_->add(waiter, flowfiles);
}

void WaiterPages::close() {
  if (!open_) return;
  open_->save(table_);
  table_.put(order_key, {Encoder().number(open_->number() + open_->slots() - 1).take()});
  open_.reset();
}

void WaiterPages::evict(std::map<std::uint64_t, Cached>::iterator cached) {
  cached_bytes_ -= cached->second.bytes;
  cache_.erase(cached);
}

WaiterPage* WaiterPages::find(std::uint64_t number) {
  if (open_ && open_->number() == number) close();
  if (const auto cached = cache_.find(number); cached != cache_.end()) return &cached->second.page;
  std::optional<WaiterPage> page = WaiterPage::load(table_, number);
  if (!page) return nullptr;

  const std::size_t bytes = page->memory_bytes();
  // Each transaction reads its pages in order, so the one before this is the last that will be needed again.
  while (!cache_.empty() && cached_bytes_ + bytes > max_cached_bytes) {
    const auto after = cache_.lower_bound(number);
    evict(std::prev(after == cache_.begin() ? cache_.end() : after));
  }
  cached_bytes_ += bytes;
  return &cache_.emplace(number, Cached{*std::move(page), bytes}).first->second.page;
}

void WaiterPages::save(WaiterPage& page) {
  page.save(table_);
  if (page.empty()) evict(cache_.find(page.number()));
}

void WaiterPages::free_memory() {
  cache_.clear();
  cached_bytes_ = 0;
}

std::optional<ParkedWaiter> WaiterScanner::next() {
  while (rest_of_page_.empty()) {
    const std::optional<std::string> timer = table_.next(WaiterPage::deadline_prefix, position_);
    if (!timer) return std::nullopt;
    position_ = *timer;
    if (const auto page = WaiterPage::load(table_, WaiterPage::number_in(*timer))) rest_of_page_ = page->waiters();
    std::ranges::reverse(rest_of_page_);
  }
  ParkedWaiter parked = std::move(rest_of_page_.back());
  rest_of_page_.pop_back();
  return parked;
}

}  // namespace sluice::waiting
