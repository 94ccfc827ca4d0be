#include <cstdlib>
#include <mutex>
#include <utility>

#include <libxml/xmlmemory.h>
#include <malloc.h>

#include <sluice/flows/modules/xslt/memory_limit.hpp>

namespace sluice::xslt_module {
namespace {

thread_local MemoryLimit* current = nullptr;

}  // namespace

MemoryLimit::MemoryLimit(std::uint64_t document_bytes, std::function<void()> stop)
    : bytes_(base_size.bytes + document_factor * document_bytes), stop_(std::move(stop)) {
  static std::once_flag once;
  // The functions are the whole process's. They stay those of the C library, so earlier blocks remain valid.
  std::call_once(once, [] {
    if (xmlFree != &std::free) throw Error("XSLT cannot run in a program that gives libxml2 an allocator of its own");
    // NOLINTBEGIN(cppcoreguidelines-no-malloc)
    const auto release = [](void* block) {
      count(block, -1);
      std::free(block);
    };
    const auto allocate = [](std::size_t size) {
      void* const block = std::malloc(size);
      count(block, 1);
      return block;
    };
    const auto resize = [](void* old, std::size_t size) {
      count(old, -1);
      void* const block = std::realloc(old, size);
      count(block, 1);
      return block;
    };
    // NOLINTEND(cppcoreguidelines-no-malloc)
    xmlMemSetup(release, allocate, resize, xmlMemStrdup);
  });
  current = this;
}

MemoryLimit::~MemoryLimit() { current = nullptr; }

void MemoryLimit::count(void* block, std::int64_t sign) {
  MemoryLimit* const limit = current;
  if (limit == nullptr) return;
  limit->used_ += sign * static_cast<std::int64_t>(malloc_usable_size(block));
  if (std::cmp_less_equal(limit->used_, limit->bytes_)) return;
  limit->is_passed_ = true;
  limit->stop_();
}

void MemoryLimit::check() const {
  if (is_passed_) refuse();
}

void MemoryLimit::refuse() {
  throw Error("the result and the variables of the stylesheet take more than {} plus {} times the document's size",
              to_text(base_size), document_factor);
}

}  // namespace sluice::xslt_module
