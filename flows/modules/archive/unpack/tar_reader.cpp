#include <map>

#include <sluice/flows/modules/archive/unpack/tar_reader.hpp>
#include <sluice/flows/sdk/archives.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

/// Finds the entries that hard links name. It first reads all headers for those names, so that it need remember no
/// other entry, and then reads them again as far as the link at hand.
class LinkTargets {
 public:
  explicit LinkTargets(Content content) : content_(std::move(content)), entries_(std::in_place, content_, 0) {}

  /// Reads one header. Returns true instead once it has read as far as the one at the offset.
  bool reach(std::uint64_t header_offset) {
    if (has_names_ && last_offset_ >= header_offset) return true;
    const std::optional<formats::archives::ArchiveEntry> entry = entries_->next();
    if (!entry) {
      entries_.emplace(content_, 0);
      return std::exchange(has_names_, true);
    }
    const std::optional<std::string> link = entries_->hard_link();
    if (!has_names_) {
      if (link) targets_.try_emplace(key_of(*link));
      return false;
    }
    last_offset_ = entries_->header_offset();
    const auto named = targets_.find(key_of(entry->name));
    if (named != targets_.end()) named->second = link ? find(*link) : last_offset_;
    return false;
  }

  /// The header offset of the last entry of that name that reach() has passed.
  std::optional<std::uint64_t> find(std::string_view name) const { return targets_.at(key_of(name)); }

 private:
  static Uuid key_of(std::string_view name) {
    while (name.starts_with('/') || name.starts_with("./")) name.remove_prefix(1);
    return digest(name);
  }

  Content content_;
  std::optional<formats::archives::TarEntries> entries_;
  bool has_names_ = false;
  std::uint64_t last_offset_ = 0;  ///< of the last header that the second pass has read
  std::map<Uuid, std::optional<std::uint64_t>> targets_;
};

class TarReader final : public formats::archives::EntryReader {
 public:
  TarReader(const Content& content, std::uint64_t offset) : content_(content), entries_(content, offset) {}

  std::optional<formats::archives::ArchiveEntry> next() override {
    target_.reset();
    return entries_.next();
  }

  bool prepare(formats::archives::ArchiveEntry& entry) override {
    const std::optional<std::string> link = entries_.hard_link();
    if (!link) return true;
    if (!targets_) targets_.emplace(content_);
    if (!targets_->reach(entries_.header_offset())) return false;
    const std::optional<std::uint64_t> target = targets_->find(*link);
    if (!target) throw Error("it is a hard link to {}, which no earlier entry holds", quote(*link));
    entry.size = target_.emplace(content_, *target).next().value().size;
    return true;
  }

  formats::archives::OpenEntry open() override {
    formats::archives::OpenEntry own = entries_.open();
    if (!target_) return own;
    formats::archives::OpenEntry shared = target_->open();
    own.attributes["file.size"] = shared.attributes["file.size"];
    return {std::move(own.attributes), std::move(shared.stored)};
  }

  std::size_t read(std::span<char> buffer) override { return (target_ ? *target_ : entries_).read(buffer); }
  std::uint64_t offset() const override { return entries_.offset(); }

 private:
  Content content_;
  formats::archives::TarEntries entries_;
  std::optional<LinkTargets> targets_;                   ///< from the first hard link on
  std::optional<formats::archives::TarEntries> target_;  ///< at the target of the hard link at hand
};

}  // namespace

std::unique_ptr<formats::archives::EntryReader> read_tar(const Content& content, std::uint64_t offset) {
  return std::make_unique<TarReader>(content, offset);
}

}  // namespace sluice::archive_module
