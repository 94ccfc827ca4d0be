#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/content/historical_content.hpp>
#include <sluice/storage/content/stored_file.hpp>
#include <sluice/storage/recovery/salvage.hpp>
#include <sluice/storage/store/record_migration.hpp>
#include <sluice/storage/store/store.hpp>

namespace sluice::store {
namespace {

/// The database never shrinks, so with less room than this, nothing is copied into it.
constexpr std::uint64_t least_room_for_redo = mebibytes(256).bytes;

}  // namespace

Store::Store(const std::string& path, FileSystem& files, const Settings& settings)
    : directory_(path, files, settings),
      content_(std::make_shared<content::ContentStore>(directory_.content_directories(), directory_.files())),
      retained_(content_->directories(), *directory_.files(), settings.provenance),
      budget_(directory_.metadata_path(), *content_, retained_, settings),
      has_budget_for_redo_(settings.disk.bytes == 0 || settings.disk.bytes >= least_room_for_redo) {
  redo_log_.replay(false);
  load();
  budget_.free_up(0);
  migrate();
}

Store::Store(const std::string& path, FileSystem& files, Access access)
    : directory_(path, files, access),
      content_(std::make_shared<content::ContentStore>(directory_.content_directories(), directory_.files())),
      retained_(content_->directories(), *directory_.files(), std::nullopt),
      budget_(directory_.metadata_path(), *content_, retained_, {}) {
  redo_log_.replay(access == Access::read_only);
  load();
  if (access == Access::repair) migrate();
  if (access != Access::read_only) return;
  content_->freeze();
  if (has_old_records_) overlay_ = std::make_shared<MigrationOverlay>(*this);
}

void Store::migrate() {
  if (!has_old_records_) return;
  migrate_records(*this);
  directory_.database().write([](metadata::Database::WriteTransaction& writing) {
    writing.put(metadata::format_key, Encoder().number(current_format).take());
  });
}

void Store::load() {
  const auto take = [&](std::string_view key, std::string_view value) {
    if (key == metadata::format_key) has_old_records_ = Decoder(value).number() < current_format;
    if (key == metadata::next_id_key) stored_next_id_ = Decoder(value).number();
    if (key.starts_with(content::ContentFileRecord::prefix)) {
      content_->committed(content::ContentFileRecord::id_in(key), content::ContentFileRecord::decode(value));
    }
    return true;
  };
  const metadata::Database& database = directory_.database();
  budget_.record_metadata_size(database.size());
  if (database.damage().any()) {
    database.scan_intact(take);
  } else {
    for (const std::string_view prefix : {content::ContentFileRecord::prefix, metadata::next_id_key}) {
      metadata::Database::ReadTransaction(database).scan(prefix, {}, take);
    }
  }
  content_->skip_ids_before(std::max(stored_next_id_, retained_.last_id() + 1));
}

std::vector<std::string> Store::quarantine_messages() const {
  return recovery::quarantine_reports(directory_.metadata_path(), content_->files());
}

bool Store::needs_recount() const {
  return metadata::Database::ReadTransaction(directory_.database()).get(metadata::recount_key).has_value();
}

void Store::recounted() {
  metadata::Database::WriteTransaction writing(directory_.database());
  writing.erase(metadata::recount_key);
  writing.commit();
}

StoredValue Store::decode(std::string_view stored) const {
  return metadata::decode_with_references(stored, [&](std::uint64_t id) { return content_->handle(id); });
}

std::optional<StoredValue> Store::get(std::string_view key) const {
  if (std::optional<StoredValue> converted;
      overlay_ && MigrationOverlay::covers(key) && overlay_->find(key, converted)) {
    return converted;
  }
  const metadata::Database::ReadTransaction reading(directory_.database());
  const std::optional<std::string_view> stored = reading.get(key);
  if (!stored) return std::nullopt;
  return decode(*stored);
}

void Store::scan(std::string_view prefix, std::string_view from,
                 const std::function<bool(std::string_view, StoredValue)>& visit) const {
  const auto scan_stored = [&](std::string_view start, const MigrationOverlay::Visit& visit_stored) {
    metadata::Database::ReadTransaction(directory_.database())
        .scan(prefix, start, [&](std::string_view key, std::string_view stored) {
          return metadata::is_internal_key(key) || visit_stored(key, decode(stored));
        });
  };
  overlay_&& MigrationOverlay::covers(prefix) ? overlay_->scan(prefix, from, scan_stored, visit)
                                              : scan_stored(from, visit);
}

void Store::scan_keys(std::string_view prefix, std::string_view from,
                      const std::function<bool(std::string_view)>& visit) const {
  if (overlay_ && MigrationOverlay::covers(prefix)) {
    return scan(prefix, from, [&](std::string_view key, const StoredValue&) { return visit(key); });
  }
  metadata::Database::ReadTransaction(directory_.database())
      .scan(prefix, from,
            [&](std::string_view key, std::string_view) { return metadata::is_internal_key(key) || visit(key); });
}

void Store::commit(const Changes& changes) {
  try {
    PreparedCommit prepared(changes);
    commit(prepared);
  } catch (...) {
    content_->freeze();
    throw;
  }
}

void Store::commit(PreparedCommit& prepared) {
  if (!prepared.is_secured_) secure_files(prepared);
  try {
    write(prepared);
  } catch (...) {
    content_->freeze();
    throw;
  }
}

void Store::list_unsynced_content(PreparedCommit& prepared, std::vector<UnsyncedFile>& files) const {
  std::set<std::string> with_new_names;
  for (const auto& file : prepared.unsynced_) {
    const auto* stored = dynamic_cast<const content::StoredFile*>(file.get());
    if (stored == nullptr)
      throw Error("content file {} is historical: copy it with restore_content() before committing it", file->id());
    const auto [checkpoint, has_new_bytes, has_new_name, appended_to, appended] = stored->take_unsynced();
    prepared.checkpoints_.emplace(file->id(), checkpoint);
    if (!has_new_bytes) continue;
    const content::ContentLocation location = content_->locate(file->id());
    if (has_new_name) with_new_names.insert(location.directory.path);
    files.push_back({.name = location.name.text(),
                     .sync = [stored] { stored->sync(); },
                     .appended_to = has_new_name ? nullptr : appended_to,
                     .offset = appended.start,
                     .length = appended.end - appended.start});
  }
  for (const std::string& path : with_new_names)
    files.push_back({.sync = [this, path] { this->files().sync_directory(path); }});
}

bool Store::secure_files(PreparedCommit& prepared, std::optional<UnsyncedFile> other) {
  SLUICE_ASSERT(!prepared.is_secured_);
  prepared.is_secured_ = true;
  try {
    budget_.free_up(0);
    std::vector<UnsyncedFile> files;
    if (other) files.push_back(std::move(*other));
    list_unsynced_content(prepared, files);
    const bool has_room = has_budget_for_redo_ && budget_.free_space() >= least_room_for_redo;
    return redo_log_.secure(files, prepared.is_awaited_ && has_room);
  } catch (...) {
    content_->freeze();
    throw;
  }
}

void Store::write(const PreparedCommit& prepared) {
  std::map<std::uint64_t, content::ContentFileRecord> file_records;
  std::uint64_t next_id = 0;
  directory_.database().write([&](metadata::Database::WriteTransaction& writing) {
    file_records = prepared.write(writing);
    redo_log_.write(writing);
    next_id = content_->next_id();
    if (next_id != stored_next_id_) writing.put(metadata::next_id_key, Encoder().number(next_id).take());
  });
  redo_log_.committed();
  SLUICE_ASSERT(next_id >= stored_next_id_);
  stored_next_id_ = next_id;
  for (const auto& [id, file_record] : file_records) content_->committed(id, file_record);
  budget_.record_metadata_size(directory_.database().size());
}

std::unique_ptr<ContentAppender> Store::content_writer() {
  return std::make_unique<ContentAppender>(content_, budget_, reclaimer_);
}

std::shared_ptr<const ContentFile> Store::historical_content(std::uint64_t id) const {
  return std::make_shared<content::HistoricalContent>(content_, id);
}

Content Store::restore_content(const Content& past) {
  const auto writer = content_writer();
  for (std::uint64_t offset = 0; offset < past.size(); offset += mebibytes(1).bytes) {
    writer->write(past.part(offset, mebibytes(1).bytes).text());
  }
  Content content = writer->finish();
  writer->flush();
  return content;
}

void Store::pin(const Batch& batch) const {
  for (const Siblings& group : batch.groups()) {
    for (const Slice& slice : group.traits->head.slices()) content_->pin(slice.file->id());
    if (group.traits->file) content_->pin(group.traits->file->id());
  }
}

bool Store::is_low_on_space(const SpaceRequest& request) const {
  try {
    return budget_.shortage(request).has_value();
  } catch (const FileError&) {
    return true;
  }
}

recovery::Verification Store::verify() const {
  recovery::Verification verification = recovery::verify_store(directory_.database(), *content_);
  for (std::string& loss : quarantine_messages())
    verification.findings.push_back({recovery::Finding::Kind::quarantined, std::move(loss)});
  return verification;
}

}  // namespace sluice::store
