#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>
#include <utility>

#include <lmdb.h>
#include <unistd.h>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/content/checksum.hpp>
#include <sluice/storage/metadata/database.hpp>

namespace sluice::metadata {
namespace {

/// A scan reads about a gigabyte a second.
constexpr std::uint64_t always_scanned_bytes = mebibytes(256).bytes;

/// Space that is reserved past the end of the file, so that no other writer can take it.
constexpr std::uint64_t headroom_bytes = mebibytes(1).bytes;

constexpr unsigned max_readers = 1024;
constexpr std::size_t max_idle_readers = 16;
constexpr std::uint64_t reader_slot_bytes = 64;
constexpr std::uint64_t lock_file_bytes = (max_readers + 2) * reader_slot_bytes;

MDB_val to_lmdb(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view from_lmdb(const MDB_val& value) { return {static_cast<const char*>(value.mv_data), value.mv_size}; }

/// A command that looks at the database from another container ends soon, so a writer with the same id waits for it.
constexpr int tries_for_process_id = 100;
constexpr Duration pause_for_process_id = std::chrono::milliseconds(100);

class MapFull : public Error {
 public:
  using Error::Error;
};

std::optional<std::uint64_t> read_size_note(FileSystem& files, const std::string& path) {
  std::array<char, 8> bytes{};
  if (!files.status(path) || files.open(path, OpenMode::read)->read(0, bytes) != bytes.size()) return std::nullopt;
  return Decoder({bytes.data(), bytes.size()}).ordered();
}

}  // namespace

Database::Database(std::string directory, FileSystem& files, Mode mode, std::uint64_t expected_bytes)
    : directory_(std::move(directory)), files_(files), mode_(mode), environment_(nullptr, mdb_env_close) {
  // LMDB takes an empty file for a new database, and dies of SIGBUS on a short one. Its own page count does not tell:
  // it counts free pages at the end that it never wrote. So each growth of the file is noted beside it.
  const bool create = mode == Mode::create;
  const std::uint64_t size = files.status(path()).value_or(FileStatus{}).size;
  const std::optional<std::uint64_t> note = read_size_note(files, directory_ + "/size");
  const auto require = [&](std::uint64_t least) {
    if (create || size >= least) return;
    throw Error(
        "{} is truncated: it has {} bytes and should have at least {}. Restore the data directory from a backup",
        path(), size, least);
  };
  require(std::max<std::uint64_t>(note.value_or(0), 1));

  idle_readers_.reserve(max_idle_readers);
  const std::string lock_path = directory_ + "/lock.mdb";
  MDB_env* environment = nullptr;
  check(mdb_env_create(&environment), "open");
  environment_.reset(environment);
  const bool is_read_only = mode == Mode::read_only;
  check(mdb_env_set_mapsize(environment, DatabaseMap::size_for(std::max(size, expected_bytes), is_read_only)), "open");
  check(mdb_env_set_maxreaders(environment, max_readers), "open");
  // LMDB would create these itself, and not through `files`, which chooses their owner.
  if (create && !files.status(path())) files.open(path(), OpenMode::create_private);
  if (!files.status(lock_path) && files.may_change(directory_)) files.reserve(lock_path, 0, lock_file_bytes);
  // LMDB maps this file, and on a full disk the first touch of a page with no room behind it raises SIGBUS.
  if (!is_read_only) files.reserve(lock_path, 0, lock_file_bytes);
  check(mdb_env_open(environment, directory_.c_str(), MDB_NOTLS | (is_read_only ? MDB_RDONLY : 0), 0600), "open");
  MDB_stat statistics;
  mdb_env_stat(environment, &statistics);
  page_bytes_ = statistics.ms_psize;
  map_.emplace(environment, path(), page_bytes_, is_read_only);
  if (!note) require(this->size().used + this->size().reusable);
  noted_size_ = create ? 0 : note.value_or(0);

  begin_reading();
  if (create) return;

  if (this->size().used <= always_scanned_bytes || files.status(directory_ + "/damaged")) {
    damage_ = scan_intact([](auto, auto) {});
  }
  if (is_read_only) return;
  if (!damage_.any()) files.remove(directory_ + "/damaged");
  // What an earlier, failed commit left in the page cache is about to be acted on.
  check(mdb_env_sync(environment, 1), "sync");
  files.reserve(path(), size, headroom_bytes);
}

/// The first transaction locks the byte of `lock.mdb` that has the process's id for its offset.
void Database::begin_reading() {
  const DatabaseMap::Use use(*map_);
  MDB_txn* transaction = nullptr;
  for (int tries_left = mode_ == Mode::read_only ? 1 : tries_for_process_id;;) {
    const int code = mdb_txn_begin(environment_.get(), nullptr, MDB_RDONLY, &transaction);
    if (code != EAGAIN && code != EACCES) {
      check(code, "open");
      break;
    }
    if (--tries_left == 0) {
      throw ProcessIdTaken(
          "cannot open {}: a process in another container has it open, and has the same id, {}. Try again when that "
          "has ended",
          path(), getpid());
    }
    std::this_thread::sleep_for(pause_for_process_id);
  }
  const int code = mdb_dbi_open(transaction, nullptr, 0, &table_);
  mdb_txn_abort(transaction);
  check(code, "open");
}

void Database::write(const std::function<void(WriteTransaction&)>& change) const {
  for (;;) {
    try {
      WriteTransaction writing(*this);
      change(writing);
      return writing.commit();
    } catch (const MapFull&) {
      if (!map_->grow()) throw;
    }
  }
}

DatabaseDamage Database::scan_intact(const RecordVisitor& visit) const {
  const DatabaseMap::Use use(*map_);
  MDB_txn* transaction = nullptr;
  check(mdb_txn_begin(environment_.get(), nullptr, MDB_RDONLY, &transaction), "read");
  const std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> keeps_pages(transaction, mdb_txn_abort);
  return scan_database_file(*files_.open(path(), OpenMode::read), page_bytes_, visit);
}

Database::Size Database::size() const {
  const DatabaseMap::Use use(*map_);
  MDB_envinfo info;
  MDB_stat tree;
  mdb_env_info(environment_.get(), &info);
  mdb_env_stat(environment_.get(), &tree);
  const std::uint64_t all = info.me_last_pgno + 1;
  const std::uint64_t used = std::min(all, tree.ms_branch_pages + tree.ms_leaf_pages + tree.ms_overflow_pages);
  return {used * page_bytes_, (all - used) * page_bytes_};
}

void Database::replace(const std::string& directory, const std::string& source, FileSystem& files) {
  const std::unique_ptr<File> note = files.open(directory + "/size", OpenMode::update);
  note->write(0, Encoder().ordered(0).take());
  note->sync();
  files.remove(directory + "/lock.mdb");
  files.rename(source + "/data.mdb", directory + "/data.mdb");
  files.sync_directory(directory);
  for (const std::string& name : files.list(source)) files.remove(fmt::format("{}/{}", source, name));
}

void Database::check(int code, std::string_view action) const {
  if (code == MDB_CORRUPTED || code == MDB_PAGE_NOTFOUND) damaged("a page");
  if (code == MDB_MAP_FULL || code == MDB_MAP_RESIZED) {
    throw MapFull("cannot {} {}: it has outgrown the address space that was free. Raise `ulimit -v` if that is set",
                  action, path());
  }
  if (code != MDB_SUCCESS) throw Error("cannot {} {}: {}", action, path(), mdb_strerror(code));
}

void Database::damaged(std::string_view what) const {
  if (mode_ != Mode::read_only) files_.open(directory_ + "/damaged", OpenMode::update);
  throw Error("{} of {} is damaged. The next run sets the damage aside and keeps all that is intact", what, path());
}

std::string_view Database::checked(std::string_view key, std::string_view stored) const {
  const std::optional<std::string_view> value = content::checked_value(key, stored);
  if (!value) damaged("a record");
  return *value;
}

void Database::note_size() const {
  const std::uint64_t size = files_.status(path()).value_or(FileStatus{}).size;
  if (size == noted_size_) return;
  // The note is written after the sync of what it describes, so it needs no sync itself: an old note only requires
  // less.
  files_.open(directory_ + "/size", OpenMode::update)->write(0, Encoder().ordered(size).take());
  noted_size_ = size;
  files_.reserve(path(), size, headroom_bytes);
  mdb_reader_check(environment_.get(), nullptr);  // a reader that was killed would make the file grow for ever
}

MDB_txn* Database::take_reader() const {
  std::unique_lock lock(idle_readers_mutex_);
  if (idle_readers_.empty()) {
    lock.unlock();
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(environment_.get(), nullptr, MDB_RDONLY, &transaction), "read");
    return transaction;
  }
  IdleReader reader = std::move(idle_readers_.back());
  idle_readers_.pop_back();
  lock.unlock();
  check(mdb_txn_renew(reader.get()), "read");
  return reader.release();
}

void Database::give_back_reader(MDB_txn* transaction) const {
  mdb_txn_reset(transaction);
  IdleReader reader(transaction, mdb_txn_abort);
  const std::lock_guard lock(idle_readers_mutex_);
  if (idle_readers_.size() < max_idle_readers) idle_readers_.push_back(std::move(reader));
}

Database::ReadTransaction::ReadTransaction(const Database& database, bool writable)
    : database_(database), use_(*database.map_) {
  if (database.damage_.pages > 0) database.damaged("a page");
  if (!writable) {
    transaction_ = database.take_reader();
    return;
  }
  database.check(mdb_txn_begin(database.environment_.get(), nullptr, 0, &transaction_), "write");
  const int code = mdb_cursor_open(transaction_, database.table_, &cursor_);  // it ends with the transaction
  if (code != MDB_SUCCESS) mdb_txn_abort(transaction_);
  database.check(code, "write");
}

Database::ReadTransaction::~ReadTransaction() {
  if (transaction_ != nullptr)
    cursor_ != nullptr ? mdb_txn_abort(transaction_) : database_.give_back_reader(transaction_);
}

std::optional<std::string_view> Database::ReadTransaction::get(std::string_view key) const {
  SLUICE_ASSERT(transaction_ != nullptr);
  MDB_val wanted = to_lmdb(key);
  MDB_val value{};
  const int code = cursor_ != nullptr ? mdb_cursor_get(cursor_, &wanted, &value, MDB_SET)
                                      : mdb_get(transaction_, database_.table_, &wanted, &value);
  if (code == MDB_NOTFOUND) return std::nullopt;
  database_.check(code, "read");
  return database_.checked(key, from_lmdb(value));
}

void Database::ReadTransaction::scan(std::string_view prefix, std::string_view from,
                                     const std::function<bool(std::string_view, std::string_view)>& visit) const {
  MDB_cursor* cursor = nullptr;
  database_.check(mdb_cursor_open(transaction_, database_.table_, &cursor), "read");
  const std::unique_ptr<MDB_cursor, void (*)(MDB_cursor*)> closer(cursor, mdb_cursor_close);

  MDB_val key = to_lmdb(std::max(prefix, from));
  MDB_val value{};
  const MDB_cursor_op start = key.mv_size == 0 ? MDB_FIRST : MDB_SET_RANGE;
  for (int code = mdb_cursor_get(cursor, &key, &value, start); code != MDB_NOTFOUND;
       code = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) {
    database_.check(code, "read");
    const std::string_view found = from_lmdb(key);
    if (!found.starts_with(prefix) || !visit(found, database_.checked(found, from_lmdb(value)))) return;
  }
}

void Database::WriteTransaction::put(std::string_view key, std::string_view value) {
  SLUICE_ASSERT(transaction_ != nullptr);
  MDB_val lmdb_key = to_lmdb(key);
  MDB_val reserved{value.size() + content::checksum_bytes, nullptr};
  database_.check(mdb_cursor_put(cursor_, &lmdb_key, &reserved, MDB_RESERVE), "write");
  char* bytes = static_cast<char*>(reserved.mv_data);
  content::store_checksum(content::record_checksum(key, value), bytes + value.copy(bytes, value.size()));
}

void Database::WriteTransaction::erase(std::string_view key) {
  SLUICE_ASSERT(transaction_ != nullptr);
  MDB_val lmdb_key = to_lmdb(key);
  MDB_val value{};
  int code = mdb_cursor_get(cursor_, &lmdb_key, &value, MDB_SET);
  if (code == MDB_SUCCESS) code = mdb_cursor_del(cursor_, 0);
  if (code != MDB_NOTFOUND) database_.check(code, "write");
}

void Database::WriteTransaction::commit() {
  SLUICE_ASSERT(transaction_ != nullptr);
  database_.check(mdb_txn_commit(std::exchange(transaction_, nullptr)), "commit to");
  database_.note_size();
}

}  // namespace sluice::metadata
