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
    bool is_verbatim;
  };

  /// Adds the parser's next record, after `visit` has seen it. Returns false at the end.
  bool add_next(ReadAheadCapableParser& parser, const std::function<void(Record&)>& visit) {
    is_last = !parser.next(scratch);
    if (is_last) return false;
    const auto& buffer = parser.memory();
    if (memory.empty() || memory.back() != buffer) memory.push_back(buffer);
    visit(scratch);
    entries.push_back({scratch.fields, scratch.cell_count_error, parser.line(), parser.progress(),
                       std::exchange(scratch.is_verbatim, false)});
    return true;
  }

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
    record.is_verbatim = entry.is_verbatim;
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
      if (!block.add_next(parser, prepare_record_)) return;
      progress = block.entries.back().progress;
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

class ReplayingParser final : public RecordParser {
 public:
  ReplayingParser(std::unique_ptr<RecordParser> parser, const std::function<void(Record&)>& visit)
      : parser_(std::move(parser)) {
    auto& source = dynamic_cast<ReadAheadCapableParser&>(*parser_);
    while (block_.add_next(source, visit)) {
    }
  }

  bool next(Record& record) override {
    if (given_ == block_.entries.size()) return false;
    record.fields = block_.entries[given_].fields;
    record.is_verbatim = block_.entries[given_].is_verbatim;
    record.cell_count_error = block_.entries[given_++].ragged;
    return true;
  }

  std::uint64_t progress() const override { return parser_->progress(); }
  std::string location() const override { return given_ > 0 ? line_location(block_.entries[given_ - 1].line) : ""; }

 private:
  std::unique_ptr<RecordParser> parser_;
  Block block_;
  std::size_t given_ = 0;
};

}  // namespace

std::unique_ptr<RecordParser> read_all(std::unique_ptr<RecordParser> parser,
                                       const std::function<void(Record&)>& visit) {
  return std::make_unique<ReplayingParser>(std::move(parser), visit);
}

std::unique_ptr<RecordParser> read_ahead(std::unique_ptr<RecordParser> parser, Executor& executor,
                                         std::function<void(Record&)> prepare_record) {
  return std::make_unique<ReadAheadParser>(std::move(parser), executor, std::move(prepare_record));
}

}  // namespace sluice::records
