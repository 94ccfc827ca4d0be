#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <utility>

#include <sluice/flows/modules/standard/cache/repeat_finder.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::size_t first_slots = 16;
constexpr std::size_t max_slots = std::size_t{1} << 21U;  // 32 MB
constexpr std::size_t run_items = std::size_t{1} << 18U;  // 6 MB
constexpr std::size_t block_items = 256;

bool is_full(std::size_t keys, std::size_t slots) { return keys >= slots / 4 * 3; }

}  // namespace

Uuid& RepeatFinder::slot_for(const Uuid& key) {
  const std::size_t mask = table_.size() - 1;
  std::size_t index = key.low & mask;
  while (table_[index] != key && table_[index] != Uuid()) index = (index + 1) & mask;
  return table_[index];
}

void RepeatFinder::grow() {
  const std::vector<Uuid> old = std::exchange(table_, std::vector<Uuid>(std::max(first_slots, 2 * table_.size())));
  for (const Uuid& key : old) {
    if (key != Uuid()) slot_for(key) = key;
  }
}

std::optional<bool> RepeatFinder::add(const Uuid& key, std::uint64_t number) {
  if (is_full(key_count_, table_.size()) && table_.size() < max_slots) grow();
  Uuid& slot = slot_for(key);
  if (slot == key) return true;
  if (!is_full(key_count_, table_.size())) {
    slot = key;
    ++key_count_;
    return false;
  }
  unwritten_.push_back({key, number});
  if (unwritten_.size() == run_items) write_run();
  return std::nullopt;
}

void RepeatFinder::mark(std::uint64_t number) {
  if (number >= repeats_.size()) repeats_.resize(number + 1);
  repeats_[number] = true;
}

void RepeatFinder::write_run() {
  std::ranges::sort(unwritten_);
  Run& run = runs_.emplace_back();
  for (std::span<const Item> rest = unwritten_; !rest.empty();) {
    const std::span<const Item> block = rest.last(std::min(rest.size(), block_items));
    run.positions.push_back(blocks_.size_bytes());
    blocks_.append({reinterpret_cast<const char*>(block.data()), block.size_bytes()});
    rest = rest.first(rest.size() - block.size());
  }
  unwritten_.clear();
}

void RepeatFinder::read_block(Run& run) {
  const std::string_view bytes = blocks_.at(run.positions.back());
  run.positions.pop_back();
  run.block.resize(bytes.size() / sizeof(Item));
  std::memcpy(run.block.data(), bytes.data(), bytes.size());
  std::ranges::reverse(run.block);
}

bool RepeatFinder::resolve() {
  const auto least = [](const Run& run) { return run.block.back(); };
  if (!std::exchange(is_merging_, true)) {
    if (!unwritten_.empty()) write_run();
    table_ = std::vector<Uuid>();
    unwritten_ = std::vector<Item>();
    for (Run& run : runs_) read_block(run);
    std::ranges::make_heap(runs_, std::greater(), least);
  }
  if (runs_.empty()) return true;

  std::ranges::pop_heap(runs_, std::greater(), least);
  Run& run = runs_.back();
  if (const Item item = least(run); std::exchange(last_merged_, item.key) == item.key) mark(item.number);
  run.block.pop_back();
  if (run.block.empty() && !run.positions.empty()) read_block(run);
  if (run.block.empty()) {
    runs_.pop_back();
  } else {
    std::ranges::push_heap(runs_, std::greater(), least);
  }
  return false;
}

}  // namespace sluice::standard_module
