#pragma once

// Temporary buffers for code that runs for each flowfile. Each thread keeps those that it has used, so that the next
// flowfile allocates nothing.

#include <cstddef>
#include <memory>
#include <utility>

namespace sluice {

/// An empty std::string, std::vector, ByteBuffer or AttributeChanges, with the capacity of one that this thread used
/// before. Use it as a local variable; any number may live at once.
template <class Buffer>
class Pooled {
 public:
  Pooled() : node_(std::move(spare())) {
    if (node_) {
      spare() = std::move(node_->next);
    } else {
      node_ = std::make_unique<Node>();
    }
  }
  Pooled(const Pooled&) = delete;
  Pooled& operator=(const Pooled&) = delete;
  ~Pooled() {
    if (memory_bytes() > max_kept_bytes) return;
    node_->buffer.clear();
    node_->next = std::exchange(spare(), nullptr);
    spare() = std::move(node_);
  }

  Buffer& operator*() const { return node_->buffer; }
  Buffer* operator->() const { return &node_->buffer; }

 private:
  static constexpr std::size_t max_kept_bytes = std::size_t{512} << 10U;

  struct Node {
    Buffer buffer;
    std::unique_ptr<Node> next;
  };

  static std::unique_ptr<Node>& spare() {
    thread_local std::unique_ptr<Node> first;
    return first;
  }

  std::size_t memory_bytes() const {
    if constexpr (requires { typename Buffer::value_type; }) {
      return node_->buffer.capacity() * sizeof(typename Buffer::value_type);  // NOLINT(bugprone-sizeof-expression)
    } else if constexpr (requires(const Buffer& buffer) { buffer.capacity(); }) {
      return node_->buffer.capacity();
    } else {
      return node_->buffer.memory_bytes();
    }
  }

  std::unique_ptr<Node> node_;
};

}  // namespace sluice
