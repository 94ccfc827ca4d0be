// The SQLite file system (VFS) of queries. It opens no file by its name, and makes each temporary file a SpillFile.

#include <algorithm>

#include <sqlite3.h>

#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::query_module::sql {
namespace {

/// A merge of sorted runs is one instruction of SQLite's, so its reads and writes must bring the slice's end nearer.
constexpr std::uint64_t bytes_for_each_step = 4;

struct OpenFile : sqlite3_file {
  explicit OpenFile(Database& owner) : sqlite3_file{}, database(owner), bytes(owner.run().budget) {}

  static OpenFile& of(sqlite3_file* file) { return *static_cast<OpenFile*>(file); }

  template <class Call>
  int transfer(int count, Call call) {
    const int code = database.guard([&] {
      call();
      database.run().budget.spend_freely(count / bytes_for_each_step);
    });
    return code == SQLITE_OK ? SQLITE_OK : SQLITE_IOERR;
  }

  int read(std::span<char> buffer, std::uint64_t offset) {
    const std::size_t present = std::min<std::uint64_t>(buffer.size(), size - std::min(size, offset));
    std::ranges::fill(buffer.subspan(present), '\0');
    const int code = transfer(static_cast<int>(present), [&] { bytes.read(offset, buffer.first(present)); });
    return code == SQLITE_OK && present < buffer.size() ? SQLITE_IOERR_SHORT_READ : code;
  }

  Database& database;
  SpillFile bytes;
  std::uint64_t size = 0;  ///< less than that of `bytes` after a truncation
};

sqlite3_io_methods file_methods() {
  sqlite3_io_methods methods{.iVersion = 1};
  methods.xClose = [](sqlite3_file* file) {
    std::destroy_at(&OpenFile::of(file));
    return SQLITE_OK;
  };
  methods.xRead = [](sqlite3_file* file, void* buffer, int count, sqlite3_int64 offset) {
    return OpenFile::of(file).read({static_cast<char*>(buffer), static_cast<std::size_t>(count)}, offset);
  };
  methods.xWrite = [](sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
    OpenFile& own = OpenFile::of(file);
    return own.transfer(count, [&] {
      own.bytes.write(offset, {static_cast<const char*>(bytes), static_cast<std::size_t>(count)});
      own.size = std::max<std::uint64_t>(own.size, offset + count);
    });
  };
  methods.xTruncate = [](sqlite3_file* file, sqlite3_int64 size) {
    OpenFile::of(file).size = std::min<std::uint64_t>(OpenFile::of(file).size, size);
    return SQLITE_OK;
  };
  methods.xFileSize = [](sqlite3_file* file, sqlite3_int64* size) {
    *size = static_cast<sqlite3_int64>(OpenFile::of(file).size);
    return SQLITE_OK;
  };
  methods.xSync = methods.xLock = methods.xUnlock = [](sqlite3_file* /*file*/, int /*level*/) { return SQLITE_OK; };
  methods.xCheckReservedLock = [](sqlite3_file* /*file*/, int* is_locked) { return *is_locked = 0; };
  methods.xFileControl = [](sqlite3_file* /*file*/, int /*operation*/, void* /*argument*/) { return SQLITE_NOTFOUND; };
  methods.xSectorSize = methods.xDeviceCharacteristics = [](sqlite3_file* /*file*/) { return 0; };
  return methods;
}

int open_file(sqlite3_vfs* /*system*/, const char* name, sqlite3_file* memory, int flags, int* granted_flags) {
  static const sqlite3_io_methods methods = file_methods();
  memory->pMethods = nullptr;
  if (name != nullptr || Database::stepping() == nullptr) return SQLITE_CANTOPEN;
  std::construct_at(static_cast<OpenFile*>(memory), *Database::stepping())->pMethods = &methods;
  if (granted_flags != nullptr) *granted_flags = flags;
  return SQLITE_OK;
}

}  // namespace

const char* spill_file_system() {
  static sqlite3_vfs system = [] {
    sqlite3_vfs own = *sqlite3_vfs_find(nullptr);
    own.zName = "sluice-spill";
    own.szOsFile = sizeof(OpenFile);
    own.xOpen = open_file;
    return own;
  }();
  static const bool is_registered = sqlite3_vfs_register(&system, 0) == SQLITE_OK;
  SLUICE_ASSERT(is_registered);
  return system.zName;
}

}  // namespace sluice::query_module::sql
