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

/// Aligned so that it shares no cache line with the other block, which another thread writes.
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

class ReadAheadParser final : public RecordParser {
 public:
  ReadAheadParser(std::unique_ptr<RecordParser> parser, Executor& executor, std::function<void(Record&)> prepare_record)
      : parser_(std::move(parser)),
        executor_(executor),
        prepare_record_(std::move(prepare_record)),
        progress_(parser_->progress()) {
    start_task();
  }

  bool next(Record& record) override {
    while (given_ == current_.entries.size()) {
      if (current_.failure) std::rethrow_exception(current_.failure);
      if (current_.is_last) return false;
      task_->finish();
      std::swap(current_, next_block_);
      given_ = 0;
      if (!current_.is_last) start_task();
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
  void start_task() {
    task_.emplace(executor_, [this] {
      try {
        fill(next_block_);
      } catch (...) {
        next_block_.failure = std::current_exception();
        next_block_.is_last = true;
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
      prepare_record_(block.scratch);
      progress = parser.progress();
      block.entries.push_back({block.scratch.fields, block.scratch.cell_count_error, parser.line(), progress});
    }
  }

  std::unique_ptr<RecordParser> parser_;
  Executor& executor_;
  std::function<void(Record&)> prepare_record_;
  Block next_block_;
  Block current_;
  std::size_t given_ = 0;
  std::uint64_t line_ = 0;
  std::uint64_t progress_;
  std::optional<Task> task_;  ///< declared last, so that it is destroyed first
};

}  // namespace

std::unique_ptr<RecordParser> read_ahead(std::unique_ptr<RecordParser> parser, Executor& executor,
                                         std::function<void(Record&)> prepare_record) {
  return std::make_unique<ReadAheadParser>(std::move(parser), executor, std::move(prepare_record));
}

}  // namespace sluice::records
