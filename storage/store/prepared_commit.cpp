#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/store/prepared_commit.hpp>

namespace sluice::store {

void PreparedCommit::add(const Changes& changes) {
  records_.reserve(records_.size() + changes.size());
  metadata::ContentFiles files;
  for (const auto& [key, value] : changes) {
    if (metadata::is_internal_key(key)) throw Error("keys that start with '{}' are the store's own", key.front());
    files.clear();
    const std::string stored = value ? metadata::encode_with_references(*value, files) : std::string();
    SLUICE_ASSERT(stored.empty() != value.has_value());
    records_.push_back({key.size(), stored.size()});
    bytes_.append(key, stored);
    if (files.empty()) continue;
    SLUICE_ASSERT(!is_secured_);
    metadata::add_references(added_references_, stored, 1);
    for (const auto& file : files) {
      // Two handles with one id are both checked by the sync, since one may be historical.
      const auto [known, is_new] = files_.try_emplace(file->id(), file);
      if (is_new || known->second != file) unsynced_.push_back(file);
    }
  }
}

std::map<std::uint64_t, content::ContentFileRecord> PreparedCommit::write(
    metadata::Database::WriteTransaction& writing) const {
  content::ReferenceCounts differences = added_references_;
  const char* next = bytes_.data();
  for (const Record& record : records_) {
    const std::string_view key(next, record.key_bytes);
    const std::string_view value(next + key.size(), record.value_bytes);
    next += key.size() + value.size();
    const std::optional<std::string_view> old = writing.get(key);
    if (old) metadata::add_references(differences, *old, -1);
    if (!value.empty()) {
      writing.put(key, value);
    } else if (old) {
      writing.erase(key);
    }
  }

  std::map<std::uint64_t, content::ContentFileRecord> file_records;
  for (const auto& [id, difference] : differences) {
    const std::string key = content::ContentFileRecord::key(id);
    const auto stored = writing.get(key);
    content::ContentFileRecord file_record =
        stored ? content::ContentFileRecord::decode(*stored) : content::ContentFileRecord{};
    const auto checkpoint = checkpoints_.find(id);
    const bool has_grown =
        checkpoint != checkpoints_.end() && checkpoint->second.length > file_record.checkpoint.length;
    if (!has_grown && difference == content::ReferenceCount{}) continue;

    if (has_grown) file_record.checkpoint = checkpoint->second;
    file_record.references = {file_record.references.records + difference.records,
                              file_record.references.bytes + difference.bytes};
    if (file_record.references.records < 0) {
      throw Error("content file {} has a negative reference count: the data directory is damaged", id);
    }
    file_record.references.records > 0 ? writing.put(key, file_record.encode()) : writing.erase(key);
    file_records.emplace(id, file_record);
  }
  return file_records;
}

}  // namespace sluice::store
