#include <cerrno>
#include <optional>

#include <sluice/storage/content/content_store.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/metadata/database.hpp>
#include <sluice/storage/recovery/verification.hpp>

namespace sluice::recovery {
namespace {

/// What the intact records of one commit say.
struct ReferenceScan {
  explicit ReferenceScan(const metadata::Database& database) {
    damage = database.scan_intact([&](std::string_view key, std::string_view value) {
      if (key.starts_with(content::ContentFileRecord::prefix))
        file_records[content::ContentFileRecord::id_in(key)] = content::ContentFileRecord::decode(value);
      if (metadata::is_internal_key(key)) return;
      ++records;
      metadata::add_references(uses, value, 1);
      metadata::add_ranges(value, [&](std::uint64_t id) { return &ranges[id]; });
    });
  }

  metadata::DatabaseDamage damage;
  std::uint64_t records = 0;
  std::map<std::uint64_t, content::ContentFileRecord> file_records;
  content::ReferenceCounts uses;
  std::map<std::uint64_t, content::ByteRanges> ranges;
};

std::optional<Finding> read_content(std::uint64_t id, ReferenceScan& scan, content::ContentStore& content,
                                    Verification& result) {
  try {
    const std::shared_ptr<const content::ContentReader> reader = content.open(id);
    std::uint64_t needed = 0;
    reader->read(scan.ranges[id].joined(), scan.file_records[id].checkpoint, {},
                 [&](auto piece) { needed += piece.size(); });
    result.content_bytes += reader->file().status().size;
    result.needed_bytes += needed;
    return std::nullopt;
  } catch (const FileError& error) {
    if (error.code() != ENOENT) return Finding{Finding::Kind::damaged_content, error.what()};
    return Finding{Finding::Kind::missing_file, fmt::format("{} is missing, and flowfiles need it", error.path())};
  } catch (const Exception& error) {
    return Finding{Finding::Kind::damaged_content, fmt::format("a flowfile cannot be read: {}", error.what())};
  }
}

}  // namespace

Verification verify_store(const metadata::Database& database, content::ContentStore& content) {
  ReferenceScan scan(database);
  Verification result{.records = scan.records, .content_files = scan.uses.size()};
  if (scan.damage.any()) {
    result.findings.push_back({Finding::Kind::damaged_record,
                               fmt::format("{} has {}. The next run sets the damage aside and keeps all that is intact",
                                           database.path(), scan.damage.text())});
  }

  for (const auto& [id, use] : scan.uses) scan.file_records.try_emplace(id);
  for (const auto& [id, file_record] : scan.file_records) {
    const content::ReferenceCount found = scan.uses.contains(id) ? scan.uses.at(id) : content::ReferenceCount{};
    if (found == file_record.references || scan.damage.any()) continue;
    result.findings.push_back(
        {Finding::Kind::wrong_count,
         fmt::format("{} is counted as needed by {} records for {} bytes, but a full scan finds {} for {}",
                     content.locate(id).path(), file_record.references.records, file_record.references.bytes,
                     found.records, found.bytes)});
  }

  std::vector<std::uint64_t> suspects;
  for (const auto& [id, use] : scan.uses) {
    if (read_content(id, scan, content, result)) suspects.push_back(id);
  }
  if (suspects.empty()) return result;

  // An engine may have freed or trimmed a file meanwhile, so each is tried again for what is needed of it now.
  ReferenceScan later(database);
  for (const std::uint64_t id : suspects) {
    if (!later.uses.contains(id)) continue;
    if (auto finding = read_content(id, later, content, result)) result.findings.push_back(std::move(*finding));
  }
  return result;
}

}  // namespace sluice::recovery
