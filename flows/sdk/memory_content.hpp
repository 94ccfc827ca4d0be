#pragma once

// Shows bytes in memory as Content, so that a record reader can parse them with no file and no system call.

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <sluice/flows/model/content.hpp>

namespace sluice {

/// Such content is only for reading: never send a flowfile that has it. Not thread-safe.
class MemoryContent {
 public:
  /// The result is valid while the bytes are, and until the next call.
  Content view(std::string_view bytes) {
    file_->bytes = bytes;
    return Content({file_, 0, bytes.size()});
  }

 private:
  struct MemoryFile final : ContentFile {
    std::uint64_t id() const override { return 0; }
    void read(std::uint64_t offset, std::span<char> buffer) const override {
      bytes.copy(buffer.data(), buffer.size(), offset);
    }

    std::string_view bytes;
  };

  std::shared_ptr<MemoryFile> file_ = std::make_shared<MemoryFile>();
};

}  // namespace sluice
