#pragma once

#include <filesystem>
#include <fstream>
#include <random>

#include <gmock/gmock.h>

#include <sluice/flows/model/lineage.hpp>
#include <sluice/storage/store/store.hpp>

#include "tests/support/intercepted_files.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// A store in a scratch directory, which retains nothing unless a test says so.
class Stored : public ::testing::Test {
 protected:
  std::unique_ptr<store::Store> open(const char* name = "data") {
    return std::make_unique<store::Store>(directory / name, files, settings);
  }

  void expect_refusal(const std::string& words) {
    EXPECT_THAT([&] { open(); }, ThrowsMessage<Error>(HasSubstr(words)));
  }

  std::vector<fs::path> content_paths(const char* folder = "data/content") const {
    std::vector<fs::path> paths;
    for (const auto& entry : fs::directory_iterator(directory / folder)) {
      if (content::ContentName::parse(entry.path().filename().string())) paths.push_back(entry.path());
    }
    return paths;
  }
  std::size_t content_files() const { return content_paths().size(); }

  std::uintmax_t content_bytes(const char* folder = "data/content") const {
    std::uintmax_t bytes = 0;
    for (const fs::path& path : content_paths(folder)) bytes += fs::file_size(path);
    return bytes;
  }

  static std::string noise(std::size_t size, unsigned seed = 1) {
    std::mt19937_64 random(seed);
    std::vector<std::uint64_t> words(size / 8 + 1);
    for (std::uint64_t& word : words) word = random();
    return {reinterpret_cast<const char*>(words.data()), size};
  }

  static void overwrite(const fs::path& path, std::uint64_t offset, std::string_view bytes) {
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(static_cast<std::streamoff>(offset))
        << bytes;
  }

  static Content written(ContentWriter& writer, const std::string& bytes) {
    writer.write(bytes);
    Content content = writer.finish();
    writer.flush();
    return content;
  }
  static Content written(store::Store& store, const std::string& bytes) {
    return written(*store.content_writer(), bytes);
  }

  Content adopted(store::Store& store, const std::string& bytes) {
    const fs::path path = directory.write("input", bytes);
    const auto writer = store.content_writer();
    Content content = writer->adopt(path, *files.open(path, OpenMode::read), {});
    writer->flush();
    fs::remove(path);
    return content;
  }

  static StoredValue holding(const Content& content) {
    FlowFile flowfile(reseed({}, {1, 2}), {});
    flowfile.set_content(content);
    return {"", std::make_shared<Batch>(Siblings::of(flowfile))};
  }

  static Content content_at(const store::Store& store, std::string_view key) {
    return store.get(key).value().batch->flowfiles().at(0).content();
  }

  static std::string findings(const store::Store& store) {
    std::string all;
    for (const recovery::Finding& finding : store.verify().findings) all += finding.message + '\n';
    return all;
  }

  ScratchDirectory directory;
  InterceptedFiles files;
  Settings settings{.provenance = {.enabled = false}};
};

}  // namespace sluice::testing
