#include <atomic>
#include <latch>
#include <memory>

#include <sluice/flows/crew.hpp>

namespace sluice {

void Crew::share(std::size_t count, const std::function<void(std::size_t)>& part) {
  struct Parts {
    explicit Parts(std::size_t all) : unfinished(static_cast<std::ptrdiff_t>(all)) {}
    std::atomic<std::size_t> next = 0;
    std::latch unfinished;
  };
  if (count == 0) return;
  const auto parts = std::make_shared<Parts>(count);
  // One that comes late finds no part left, and so does not touch `part`.
  const auto work = [parts, count, &part] {
    for (std::size_t index = parts->next++; index < count; index = parts->next++) {
      part(index);
      parts->unfinished.count_down();
    }
  };
  call(count - 1, work);
  work();
  parts->unfinished.wait();
}

}  // namespace sluice
