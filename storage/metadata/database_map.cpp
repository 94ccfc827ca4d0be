#include <algorithm>
#include <utility>

#include <lmdb.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/storage/metadata/database_map.hpp>

namespace sluice::metadata {
namespace {

constexpr std::uint64_t least_writer_step = mebibytes(64).bytes;

/// Another process writes while this one reads, and a long reading cannot stop to let the map follow.
constexpr std::uint64_t least_reader_step = gibibytes(4).bytes;

constexpr Duration wait_for_readers = std::chrono::seconds(30);

/// How much to add to `bytes`: as much again, but no more than a small share of `ulimit -v`.
std::uint64_t step_from(std::uint64_t bytes, bool is_read_only) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::min<std::uint64_t>(std::max(bytes, is_read_only ? least_reader_step : least_writer_step),
                                 limit.rlim_cur / 8);
}

bool has_address_space(std::size_t bytes) {
  void* const trial = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace

DatabaseMap::Use::Use(DatabaseMap& map) : map_(map) {
  const std::lock_guard lock(map.mutex_);
  if (map.uses_ == 0) map.fit();
  if (map.size_ == 0) throw Error("cannot map {}: no address space is left. Raise `ulimit -v`", map.path_);
  ++map.uses_;
}

DatabaseMap::Use::~Use() {
  const std::lock_guard lock(map_.mutex_);
  SLUICE_ASSERT(map_.uses_ > 0);
  if (--map_.uses_ == 0 && map_.is_full_) map_.fit();
}

std::size_t DatabaseMap::size_for(std::uint64_t bytes, bool is_read_only) {
  return ((bytes + step_from(bytes, is_read_only)) / mebibytes(1).bytes + 1) * mebibytes(1).bytes;
}

DatabaseMap::DatabaseMap(MDB_env* environment, std::string path, std::size_t page_bytes, bool is_read_only)
    : environment_(environment), path_(std::move(path)), page_bytes_(page_bytes), is_read_only_(is_read_only) {
  MDB_envinfo info;
  mdb_env_info(environment_, &info);
  size_ = info.me_mapsize;
  spare_size_ = step_from((info.me_last_pgno + 1) * page_bytes_, is_read_only_) / 2;
}

bool DatabaseMap::grow() {
  std::unique_lock lock(mutex_);
  const std::size_t before = size_;
  is_full_ = true;
  if (uses_ == 0) fit();
  fitted_.wait_for(lock, wait_for_readers, [&] { return !is_full_; });
  return size_ > before;
}

void DatabaseMap::fit() {
  SLUICE_ASSERT(uses_ == 0);  // LMDB may move the map
  const bool is_full = std::exchange(is_full_, false);
  if (is_full) fitted_.notify_all();
  if (size_ == 0) return;
  MDB_envinfo info;
  mdb_env_info(environment_, &info);
  const std::uint64_t used = is_full ? size_ : (info.me_last_pgno + 1) * page_bytes_;
  if (used + spare_size_ <= size_) return;

  // LMDB gives up the old map before it asks for the new one, and cannot go back.
  const std::size_t wanted = size_for(used, is_read_only_);
  if (wanted <= size_ || !has_address_space(wanted - size_)) return;
  size_ = mdb_env_set_mapsize(environment_, wanted) == MDB_SUCCESS ? wanted : 0;
  spare_size_ = (wanted - used) / 2;
}

}  // namespace sluice::metadata
