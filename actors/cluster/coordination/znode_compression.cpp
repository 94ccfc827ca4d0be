#include <zstd.h>

#include <sluice/actors/cluster/coordination/znode_compression.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice::coordination {

std::string compress_znode(std::string_view bytes) {
  std::string result(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress(result.data(), result.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw Error("cannot compress for ZooKeeper: {}", ZSTD_getErrorName(size));
  result.resize(size);
  return result;
}

std::string decompress_znode(std::string_view bytes) {
  const std::uint64_t size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size != ZSTD_CONTENTSIZE_UNKNOWN && size != ZSTD_CONTENTSIZE_ERROR) {
    std::string result(size, '\0');
    if (ZSTD_decompress(result.data(), result.size(), bytes.data(), bytes.size()) == size) return result;
  }
  throw Error("the cluster's data in ZooKeeper is damaged: restore ZooKeeper from a backup");
}

}  // namespace sluice::coordination
