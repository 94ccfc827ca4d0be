#include <algorithm>

#include <sluice/flows/modules/query/sql/budget.hpp>

namespace sluice::query_module::sql {
namespace {

constexpr std::uint64_t slice_steps = 2'000'000;
constexpr std::uint64_t steps_between_checks = 10'000;

/// Each reservation is at least this large, and at least a share of those before it.
constexpr std::uint64_t least_reservation_bytes = mebibytes(4).bytes;
constexpr std::size_t reservations_per_doubling = 16;

}  // namespace

void Budget::begin_slice(std::stop_token stop, ScratchSpace* scratch, Coroutine* coroutine) {
  stop_ = std::move(stop);
  scratch_ = scratch;
  coroutine_ = coroutine;
  slice_end_ = spent_ + slice_steps;
  if (request_) request_(*scratch_);
  request_ = nullptr;
}

void Budget::check() {
  if (stop_.stop_requested()) throw Stopped();
  if (spent_ > allowed_) {
    throw Error("it takes more than {} steps and {} for each byte of content; does a join lack a condition with `=`?",
                free_steps, steps_for_each_byte);
  }
  next_check_ = spent_ + steps_between_checks;
  if (coroutine_ != nullptr && is_slice_over()) coroutine_->yield();
}

void Budget::use_scratch(std::function<void(ScratchSpace&)> request) {
  if (scratch_ == nullptr) throw Error("it needs more than {} of memory, and has no disk", to_text(memory));
  if (coroutine_ == nullptr) return request(*scratch_);
  request_ = std::move(request);
  coroutine_->yield();
}

std::unique_ptr<File> Budget::open_file() {
  std::unique_ptr<File> file;
  use_scratch([&](ScratchSpace& scratch) { file = scratch.open_scratch(); });
  return file;
}

void Budget::take_disk(std::uint64_t bytes) {
  if (free_disk_ < bytes) {
    const std::uint64_t more =
        std::max(bytes, least_reservation_bytes << (reservations_.size() / reservations_per_doubling));
    use_scratch([&](ScratchSpace& scratch) { reservations_.push_back(scratch.reserve_scratch(more)); });
    free_disk_ += more;
  }
  free_disk_ -= bytes;
}

}  // namespace sluice::query_module::sql
