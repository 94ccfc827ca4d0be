#pragma once

#include <memory>
#include <mutex>

#include <sluice/storage/content/content_store.hpp>

namespace sluice::content {

/// A content file as provenance reads it: it may be live, retained or deleted, and this object does not keep it on the
/// disk. See Store::historical_content(). Thread-safe.
class HistoricalContent final : public ContentFile {
 public:
  HistoricalContent(std::shared_ptr<const ContentStore> store, std::uint64_t id) : store_(std::move(store)), id_(id) {}

  std::uint64_t id() const override { return id_; }
  void read(std::uint64_t offset, std::span<char> buffer) const override;

 private:
  bool find(ByteRange range) const;
  bool try_location(const ContentLocation& location, ByteRange range) const;

  const std::shared_ptr<const ContentStore> store_;
  const std::uint64_t id_;

  mutable std::mutex mutex_;
  mutable std::unique_ptr<ContentReader> reader_;
};

}  // namespace sluice::content
