// What the fuzz targets for data share: the input as text or content, and a way to write seeds that code has made.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/model/content.hpp>

namespace sluice::fuzzing {

inline std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Removes the first byte of the input, and returns it as a number below `count`.
inline std::size_t take_choice(std::string_view& input, std::size_t count) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte % count;
}

/// The input for which take_choice() returns `choice` and leaves `rest`.
inline std::string with_choice(std::size_t choice, std::string_view rest) {
  return static_cast<char>(choice) + std::string(rest);
}

/// Removes the first line of the input, and returns it without its line break.
inline std::string_view take_line(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

/// Holds exactly its bytes, so that AddressSanitizer sees a read past their end.
class MemoryFile final : public ContentFile {
 public:
  explicit MemoryFile(std::string_view bytes, std::uint64_t id = 1) : bytes_(bytes.begin(), bytes.end()), id_(id) {}

  std::uint64_t id() const override { return id_; }
  void read(std::uint64_t offset, std::span<char> buffer) const override {
    std::ranges::copy(std::span(bytes_).subspan(offset, buffer.size()), buffer.begin());
  }

 private:
  std::vector<char> bytes_;
  std::uint64_t id_;
};

inline Content content_of(std::string_view bytes) {
  return Content(Slice{std::make_shared<MemoryFile>(bytes), 0, bytes.size()});
}

/// For LLVMFuzzerInitialize. If the last argument is a corpus directory, writes each seed to a file in it.
inline int write_seeds(const int* argc, char*** argv, const std::vector<std::string>& seeds) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    std::ofstream(corpus / ("seed-" + std::to_string(index)), std::ios::binary) << seeds[index];
  }
  return 0;
}

}  // namespace sluice::fuzzing
