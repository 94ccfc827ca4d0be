#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

struct MDB_env;

namespace sluice::metadata {

/// The address space into which LMDB maps its file. A machine may have little, so the map starts small. It can be
/// resized only while no thread of the process uses it, so it grows at such moments, well before it is full.
/// Thread-safe.
class DatabaseMap {
 public:
  /// The map stays where it is while one of these lives. They may nest. Throws Error if the map has been lost.
  class Use {
   public:
    explicit Use(DatabaseMap& map);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    DatabaseMap& map_;
  };

  /// The size to open a file of `bytes` with.
  static std::size_t size_for(std::uint64_t bytes, bool is_read_only);

  /// `environment` is open, and `path` is its file.
  DatabaseMap(MDB_env* environment, std::string path, std::size_t page_bytes, bool is_read_only);

  /// For a transaction that has found the map full: waits a while for all uses to end. Returns whether it has grown.
  bool grow();

 private:
  void fit();

  MDB_env* const environment_;
  const std::string path_;
  const std::size_t page_bytes_;
  const bool is_read_only_;

  std::mutex mutex_;
  std::condition_variable fitted_;
  std::size_t uses_ = 0;
  std::size_t size_ = 0;        ///< zero once it is lost
  std::size_t spare_size_ = 0;  ///< it grows when less than this is unused
  bool is_full_ = false;
};

}  // namespace sluice::metadata
