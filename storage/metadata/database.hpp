#pragma once

// The only code that calls LMDB, apart from its memory map in database_map.hpp.

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/storage/metadata/database_map.hpp>
#include <sluice/storage/metadata/database_scan.hpp>

struct MDB_cursor;
struct MDB_env;
struct MDB_txn;

namespace sluice::metadata {

/// LMDB identifies its readers by process id, and a process in another container has the same id as this one.
class ProcessIdTaken : public Error {
 public:
  using Error::Error;
};

/// Ordered keys and values in LMDB, each with a checksum. Any thread may read; one at a time may write.
/// Failures throw Error, and so does reading a damaged record.
class Database {
 public:
  /// A consistent view. Keep it short: pages that it can see are not reused while it lives.
  class ReadTransaction {
   public:
    explicit ReadTransaction(const Database& database) : ReadTransaction(database, false) {}
    ReadTransaction(const ReadTransaction&) = delete;
    ReadTransaction& operator=(const ReadTransaction&) = delete;
    ~ReadTransaction();

    /// The result is valid until the next write or the end of the transaction.
    std::optional<std::string_view> get(std::string_view key) const;

    /// Visits the keys from `from` on that start with `prefix`, while `visit` returns true.
    void scan(std::string_view prefix, std::string_view from,
              const std::function<bool(std::string_view key, std::string_view value)>& visit) const;

   protected:
    ReadTransaction(const Database& database, bool writable);

    const Database& database_;
    DatabaseMap::Use use_;
    MDB_txn* transaction_ = nullptr;

    /// Only for writing. It makes the search for a key short if the last key was on the same page.
    MDB_cursor* cursor_ = nullptr;
  };

  /// Must begin and end on one thread. Undone unless committed. It is fastest with keys in rising order.
  class WriteTransaction : public ReadTransaction {
   public:
    explicit WriteTransaction(const Database& database) : ReadTransaction(database, true) {}

    void put(std::string_view key, std::string_view value);
    void erase(std::string_view key);

    /// Returns once it is synced.
    void commit();
  };

  enum class Mode { create, write, read_only };

  /// Refuses a truncated database. Scans it for damage if it is small, or if an earlier read found damage.
  /// `expected_bytes` sizes the map of a new database that is about to be filled.
  Database(std::string directory, FileSystem& files, Mode mode, std::uint64_t expected_bytes = 0);

  /// Commits what `change` writes. If that turns out too much for the map, it is called again with a larger one.
  void write(const std::function<void(WriteTransaction&)>& change) const;

  std::string path() const { return directory_ + "/data.mdb"; }

  /// What the scan at opening found. With a damaged page, no transaction can begin.
  const DatabaseDamage& damage() const { return damage_; }

  /// Visits the intact records of one commit, whatever state the file is in.
  DatabaseDamage scan_intact(const RecordVisitor& visit) const;

  struct Size {
    std::uint64_t used = 0;
    std::uint64_t reusable = 0;  ///< the file never shrinks
  };
  Size size() const;

  /// Moves the database in `source` over the one in `directory`. Neither may be open.
  static void replace(const std::string& directory, const std::string& source, FileSystem& files);

 private:
  using IdleReader = std::unique_ptr<MDB_txn, void (*)(MDB_txn*)>;

  void begin_reading();
  MDB_txn* take_reader() const;
  void give_back_reader(MDB_txn* transaction) const;
  void check(int code, std::string_view action) const;
  std::string_view checked(std::string_view key, std::string_view stored) const;
  [[noreturn]] void damaged(std::string_view what) const;
  void note_size() const;

  std::string directory_;
  FileSystem& files_;
  Mode mode_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> environment_;
  mutable std::optional<DatabaseMap> map_;
  unsigned table_ = 0;
  std::size_t page_bytes_ = 0;
  DatabaseDamage damage_;
  mutable std::uint64_t noted_size_ = 0;

  /// Read transactions that have ended, and can begin again without an allocation or LMDB's lock.
  mutable std::vector<IdleReader> idle_readers_;
  mutable std::mutex idle_readers_mutex_;
};

}  // namespace sluice::metadata
