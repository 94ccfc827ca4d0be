#include <random>

#include <gmock/gmock.h>

#include <sluice/flows/codecs/compression.hpp>
#include <sluice/flows/codecs/radix_codecs.hpp>
#include <sluice/flows/codecs/snappy_streams.hpp>
#include <sluice/flows/session/process_session.hpp>

#include "tests/support/simulated_flow.hpp"
#include "tests/support/turns.hpp"

namespace sluice {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::SimulatedFlow;

std::mt19937 seeded(unsigned seed) { return std::mt19937(seed); }

/// Feeds it pieces of random sizes.
std::string through(const std::unique_ptr<codecs::Codec>& codec, std::string_view bytes, std::mt19937& random) {
  std::string output;
  std::string_view input;
  for (bool is_done = false; !is_done;) {
    if (input.empty()) {
      input = bytes.substr(0, 1 + random() % (random() % 2 == 0 ? 7 : 90'000));
      bytes.remove_prefix(input.size());
    }
    is_done = codec->convert(input, bytes.empty(), [&](std::string_view more) { output += more; });
  }
  return output;
}

std::string sample(std::size_t size, std::mt19937& random) {
  std::string bytes;
  while (bytes.size() < size) bytes.append(1 + random() % 20, static_cast<char>(random()));
  return bytes.substr(0, size);
}

TEST(Codecs, CompressedContentComesBackHoweverItIsCutAndFailsIfItsEndIsMissing) {
  std::mt19937 random = seeded(1);
  for (const auto& [compressor, decompressor] :
       {std::pair{&codecs::gzip_compressor, &codecs::gzip_decompressor},
        {codecs::zlib_compressor, codecs::zlib_decompressor},
        {codecs::bzip2_compressor, codecs::bzip2_decompressor},
        {codecs::xz_compressor, codecs::xz_decompressor},
        {codecs::lzma_compressor, codecs::lzma_decompressor},
        {codecs::lz4_compressor, codecs::lz4_decompressor},
        {codecs::zstd_compressor, codecs::zstd_decompressor},
        {codecs::brotli_compressor, codecs::brotli_decompressor},
        {codecs::snappy_java_compressor, codecs::snappy_java_decompressor},
        {codecs::snappy_framed_compressor, codecs::snappy_framed_decompressor}}) {
    for (const std::size_t size : {0, 1, 300'000}) {
      const std::string plain = sample(size, random);
      const std::string packed = through(compressor(1), plain, random);
      EXPECT_TRUE(through(decompressor(), packed, random) == plain) << size;
      EXPECT_THROW(through(decompressor(), packed.substr(0, packed.size() - 1), random), codecs::BadInput) << size;
    }
  }
}

TEST(Codecs, EncodedContentComesBackHoweverItIsCut) {
  std::mt19937 random = seeded(1);
  for (const codecs::Radix radix : {codecs::Radix::hex, codecs::Radix::base32, codecs::Radix::base64}) {
    for (std::size_t size = 0; size < 100'000; size = size * 5 / 4 + 1) {
      const std::string plain = sample(size, random);
      const std::string text = through(codecs::radix_encoder(radix, random() % 30), plain, random);
      ASSERT_TRUE(through(codecs::radix_decoder(radix), text, random) == plain) << size;
    }
  }
}

struct CountingWriter final : ContentWriter {
  std::shared_ptr<const void> hold() override { return nullptr; }
  void write(std::string_view bytes) override { written += bytes.size(); }
  Content finish() override { return {}; }
  void discard() override {}
  void flush() override {}
  Content copy(File&, std::stop_token) override { return {}; }
  Content adopt(const std::string&, File&, std::stop_token) override { return {}; }

  std::uint64_t written = 0;
};

TEST(CompressContent, StopsAtItsLimitOnExpansion) {
  std::mt19937 random = seeded(1);
  const std::string frame = through(codecs::zstd_compressor(1), std::string(mebibytes(4).bytes, '\0'), random);
  FlowFile bomb(std::make_shared<Traits>(), {});
  bomb.set_content(Content(Slice{std::make_shared<testing::RepeatingFile>(frame), 0, frame.size() * 1000}));

  sluice::Setup setup(Catalog::built_in().find("CompressContent"),
                      {{"Mode", "decompress"}, {"Compression Format", "zstd"}}, {});
  const auto processor = setup.create();
  SystemEnvironment environment;
  CountingWriter writer;
  spdlog::logger logger("test");
  session::ProcessSession step({"p", setup.relationships(), environment, writer, nullptr, logger});
  ASSERT_TRUE(step.run(*std::get<Resumable*>(processor->as_form())->begin(bomb, "", step), Siblings::of(bomb)));
  EXPECT_THAT(step.finish().failures.at(0).reason, HasSubstr("raise Maximum Expansion"));
  EXPECT_LT(writer.written, mebibytes(1025).bytes);
}

TEST(DuplicateFlowFile, MakesAHugeNumberOnlyAsTheQueueTakesThemAndGoesOnAfterACrash) {
  SimulatedFlow flow(R"({"processors": {
      "p": {"type": "DuplicateFlowFile", "properties": {"Number of Copies": 1000000000000}},
      "next": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "p", "on": "success", "to": "next", "max_count": 3}]})");
  flow.feed("p");
  flow.crash();
  flow.flow.connections[0].max_count = 5;
  flow.engine().settle();
  std::vector<std::string> indexes;
  for (const Input& copy : flow.passed["p.success"]) indexes.push_back(copy.attributes.at("copy.index"));
  EXPECT_THAT(indexes, ElementsAre("1", "2", "3", "4", "5"));
}

/// Each job runs out of time twice, and notes which of them each writer has served.
class Dawdler final : public Resumable {
 public:
  using Notes = std::map<const ContentWriter*, std::string>;

  explicit Dawdler(Notes& notes) : notes_(notes) {}

  std::unique_ptr<Job> begin(const FlowFile&, std::string_view, Step&) const override {
    return std::make_unique<Dawdling>(notes_);
  }

 private:
  struct Dawdling final : Job {
    explicit Dawdling(Notes& notes) : notes(notes) {}

    std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
      notes[&step.content()] += flowfile.content().text();
      return ++runs == 3 ? std::optional(Relationship{0}) : std::nullopt;
    }
    std::string position() const override { return {}; }

    Notes& notes;
    int runs = 0;
  };

  Notes& notes_;
};

TEST(InterruptedJob, KeepsItsContentWriterToItself) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Dawdler::Notes notes;
    Catalog catalog = Catalog::built_in();
    catalog.add({.type = "Dawdler", .relationships = {{"success"}}, .create = [&](sluice::Setup&) {
                   return std::make_unique<Dawdler>(notes);
                 }});
    SimulatedFlow flow({}, seed);
    flow.flow = parse_flow(R"({"processors": {"a": {"type": "Funnel"}, "b": {"type": "Funnel"},
                                              "p": {"type": "Dawdler", "tasks": )" +
                               std::to_string(1 + seed % 2) + R"(}},
        "connections": [{"from": "a", "on": "success", "to": "p"}, {"from": "b", "on": "success", "to": "p"}]})",
                           {.catalog = &catalog, .allow_loose_ends = true});
    flow.engine().send("a", {{{}, "a"}, {{}, "c"}});
    flow.engine().send("b", {{{}, "b"}, {{}, "d"}});
    flow.engine().settle();
    EXPECT_EQ(flow.passed["p.success"].size(), 4U);
    for (const auto& [writer, served] : notes) EXPECT_THAT(served, ::testing::MatchesRegex("(aaa|bbb|ccc|ddd)*"));
  }
}

}  // namespace
}  // namespace sluice
