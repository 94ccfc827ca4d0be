#pragma once

// Lets a copy of content share its disk blocks, which XFS and Btrfs can do. It is also known as a reflink.

#include <cstdint>

#include <sluice/flows/model/content.hpp>

namespace sluice {

/// A ContentFile that may be an ordinary file on a local disk.
class ClonableFile {
 public:
  /// As clone_content(), for content that is the first `length` bytes of this file.
  virtual bool clone_to(File& target, std::uint64_t length) const = 0;

 protected:
  ClonableFile() = default;
  ~ClonableFile() = default;
};

/// Gives an empty file this content without copying it. A later change to that file does not change the content.
/// Returns false where that cannot be done, and the caller then writes the bytes. Throws as Content::read() does.
inline bool clone_content(const Content& content, File& target) {
  if (content.slices().size() != 1 || content.slices().front().offset != 0) return false;
  const auto* file = dynamic_cast<const ClonableFile*>(content.slices().front().file.get());
  return file != nullptr && file->clone_to(target, content.size());
}

}  // namespace sluice
