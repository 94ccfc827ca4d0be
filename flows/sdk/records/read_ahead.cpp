#include <exception>
#include <optional>
#include <vector>

#include <sluice/flows/sdk/records/read_ahead.hpp>

namespace sluice::records {
namespace {

/// Enough to hide the time that a thread takes to wake.
constexpr std::size_t block_records = 2048;
constexpr std::uint64_t block_bytes = kibibytes(256).bytes;
constexpr std::size_t block_arena_bytes = mebibytes(1).bytes;

/// Apart from its twin, which another thread writes.
struct alignas(64) Block {
  struct Entry {
    Value fields;
    std::string_view ragged;
    std::uint64_t line;
    std::uint64_t progress;
  };

  std::vector<Entry> entries;
  Record scratch;  ///< its arena serves all entries
  std::vector<std::shared_ptr<const void>> memory;
  bool is_last = false;
  std::exception_ptr failure;  ///< comes after the entries
};

class ParsingAhead final : public RecordParser {
 public:
  ParsingAhead(std::unique_ptr<RecordParser> parser, Executor& crew, std::function<void(Record&)> refine)
      : parser_(std::move(parser)), crew_(crew), refine_(std::move(refine)), progress_(parser_->progress()) {
    begin_errand();
  }

  bool next(Record& record) override {
    while (given_ == current_.entries.size()) {
      if (current_.failure) std::rethrow_exception(current_.failure);
      if (current_.is_last) return false;
      errand_->finish();
      std::swap(current_, coming_);
      given_ = 0;
      if (!current_.is_last) begin_errand();
    }
    const Block::Entry& entry = current_.entries[given_++];
    record.fields = entry.fields;
    record.cell_count_error = entry.ragged;
    line_ = entry.line;
    progress_ = entry.progress;
    return true;
  }

  std::uint64_t progress() const override { return progress_; }
  std::string location() const override { return line_location(line_); }

 private:
  void begin_errand() {
    errand_.emplace(crew_, [this] {
      try {
        fill(coming_);
      } catch (...) {
        coming_.failure = std::current_exception();
        coming_.is_last = true;
      }
    });
  }

  void fill(Block& block) {
    block.entries.clear();
    block.scratch.arena.clear();
    block.memory.clear();
    auto& parser = dynamic_cast<ReadAheadCapableParser&>(*parser_);
    std::uint64_t progress = parser.progress();
    const std::uint64_t until = progress + block_bytes;
    while (block.entries.size() < block_records && progress <= until &&
           block.scratch.arena.held_bytes() <= block_arena_bytes) {
      block.is_last = !parser.next(block.scratch);
      if (block.is_last) return;
      const auto& memory = parser.memory();
      if (block.memory.empty() || block.memory.back() != memory) block.memory.push_back(memory);
      refine_(block.scratch);
      progress = parser.progress();
      block.entries.push_back({block.scratch.fields, block.scratch.cell_count_error, parser.line(), progress});
    }
  }

  std::unique_ptr<RecordParser> parser_;
  Executor& crew_;
  std::function<void(Record&)> refine_;
  Block coming_;
  Block current_;
  std::size_t given_ = 0;
  std::uint64_t line_ = 0;
  std::uint64_t progress_;
  std::optional<Task> errand_;  ///< last, so that it ends first
};

}  // namespace

std::unique_ptr<RecordParser> read_ahead(std::unique_ptr<RecordParser> parser, Executor& crew,
                                         std::function<void(Record&)> refine) {
  return std::make_unique<ParsingAhead>(std::move(parser), crew, std::move(refine));
}

}  // namespace sluice::records
