#include <algorithm>

#include <sluice/flows/modules/query/sql/scan.hpp>

namespace sluice::query_module::sql {
namespace {

/// After this many passes over the content, a scan is taken for the inner loop of a join, and its rows are stored.
constexpr std::size_t max_passes = 2;

/// For the size of an index.
constexpr std::uint64_t assumed_record_bytes = 64;

}  // namespace

bool passes_filters(const ScanPlan& plan, const records::Record& record, Evaluator& evaluator) {
  evaluator.load(record);
  return std::ranges::all_of(plan.filters,
                             [&](const NodePtr& filter) { return evaluator.evaluate(*filter).is_true(); });
}

/// Turns records into rows, on any thread.
class Scan::RowMaker {
 public:
  explicit RowMaker(const Scan& scan)
      : scan_(scan),
        key_count_(std::ranges::count(scan.merges_, Merge::key)),
        evaluator_(scan.reader_.schema(), scan.formats_) {}

  void add(const records::Record& record, RowBlock& block) {
    if (!passes_filters(scan_.plan_, record, evaluator_)) return;
    std::uint32_t hash = 0;
    if (!scan_.plan_.join_keys.empty()) {
      keys_.clear();
      for (const NodePtr& key : scan_.plan_.join_keys) keys_.push_back(evaluator_.evaluate(*key));
      hash = equality_hash(keys_);
    }
    for (std::size_t index = 0; index < scan_.cells_.size(); ++index) {
      block.add_value(evaluator_.evaluate(*scan_.cells_[index]));
      if (index + 1 == key_count_) hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(block.open_cells()));
    }
    block.end_row(record.number, hash);
  }

  std::uint64_t take_steps() { return evaluator_.take_steps(); }

 private:
  const Scan& scan_;
  std::size_t key_count_;
  Evaluator evaluator_;
  std::vector<records::Value> keys_;
};

/// One pass over the content.
class Scan::Stream {
 public:
  explicit Stream(Scan& scan) : scan_(scan), pass_(scan.reader_), maker_(scan) {
    if (!scan.plan_.merges.empty()) groups_.emplace(scan.merges_);
  }

  /// Takes the rows of the next `records` records.
  void add(RowBlock& block, std::uint64_t records, std::uint64_t steps) {
    block.records_before = std::exchange(records_, records_ + records);
    steps_ += steps;
    if (groups_) return groups_->add(block, own_);
    if (is_storing_) return scan_.store_->add(block);
    waiting_.push_back(std::move(block));
  }

  /// Returns null at the end. The block lasts until the next call.
  const RowBlock* next_block();

  bool next(Row& row) {
    while (rows_.empty()) {
      block_ = next_block();
      if (block_ == nullptr) return false;
      rows_ = block_->rows();
    }
    row = take_row(rows_);
    if (row.header.number != 0) row.header.number += block_->records_before;
    return true;
  }

  void store_all() {
    is_storing_ = true;
    while (const RowBlock* block = next_block()) scan_.store_->add(*block);
  }

 private:
  Scan& scan_;
  TableReader::Pass pass_;
  RowMaker maker_;
  std::optional<GroupTable> groups_;
  bool is_storing_ = false;  ///< the rows of pieces then go to the store at once
  bool has_ended_ = false;
  std::uint64_t records_ = 0;
  std::uint64_t steps_ = 0;
  RowBlock single_;  ///< a row on its way to `groups_`
  RowBlock own_;     ///< the rows that do not come from a piece
  std::deque<RowBlock> waiting_;
  const RowBlock* block_ = nullptr;
  std::string_view rows_;
};

class Scan::Piece final : public records::PieceConsumer {
 public:
  Piece(const Scan& scan, Stream& stream) : stream_(stream), maker_(scan) {}

  void take(records::Record& record) override {
    maker_.add(record, block_);
    ++records_;
  }

  std::size_t held_bytes() const override { return block_.rows().size(); }

  bool commit() override {
    stream_.add(block_, records_, maker_.take_steps());
    return true;
  }

 private:
  Stream& stream_;
  RowMaker maker_;
  RowBlock block_;
  std::uint64_t records_ = 0;
};

const RowBlock* Scan::Stream::next_block() {
  own_.clear();
  if (!waiting_.empty()) waiting_.pop_front();
  const auto take = [this](const records::Record& record) {
    records_ = record.number;
    maker_.add(record, groups_ ? single_ : own_);
    if (groups_) groups_->add(single_, own_);
    single_.clear();
  };
  while (waiting_.empty() && own_.rows().empty() && !has_ended_) {
    has_ended_ = !pass_.read_some([this] { return std::make_unique<Piece>(scan_, *this); }, take);
    if (has_ended_ && groups_) groups_->flush(own_);
    scan_.budget_.spend(std::exchange(steps_, 0) + maker_.take_steps());
  }
  if (!waiting_.empty()) return &waiting_.front();
  return own_.rows().empty() ? nullptr : &own_;
}

Scan::Scan(const ScanPlan& plan, std::uint64_t used_columns, TableReader& reader, const records::ValueFormats& formats,
           Budget& budget)
    : plan_(plan), reader_(reader), formats_(formats), budget_(budget) {
  for (std::size_t column = 0; column < plan.columns.size(); ++column) {
    places_.push_back(cells_.size());
    if ((used_columns >> std::min<std::size_t>(column, 63) & 1U) == 0) continue;
    cells_.push_back(plan.columns[column].get());
    if (!plan.merges.empty()) merges_.push_back(plan.merges[column]);
  }
}

void Scan::store_rows() {
  if (store_) return;
  store_.emplace(budget_, plan_.join_keys.empty() ? 0 : reader_.bytes() / assumed_record_bytes + 1);
  Stream(*this).store_all();
}

Scan::Cursor::Cursor(Scan& scan) : scan_(scan) {}
Scan::Cursor::~Cursor() = default;

void Scan::Cursor::rewind() {
  stream_.reset();
  if (scan_.plan_.is_read_often || ++scan_.passes_ > max_passes) scan_.store_rows();
  if (!scan_.store_) stream_ = std::make_unique<Stream>(scan_);
  is_lookup_ = false;
  position_ = 0;
  advance();
}

void Scan::Cursor::look_up(std::uint32_t hash) {
  stream_.reset();
  scan_.store_rows();
  scan_.store_->find(hash, found_);
  is_lookup_ = true;
  advance();
}

bool Scan::Cursor::next_row() {
  if (stream_) return stream_->next(row_);
  if (is_lookup_) {
    if (found_.empty()) return false;
    position_ = found_.back();
    found_.pop_back();
  }
  if (position_ == scan_.store_->end()) return false;
  row_ = scan_.store_->read(position_, buffer_);
  return true;
}

void Scan::Cursor::advance() {
  cells_.clear();
  has_row_ = next_row();
}

std::string_view Scan::Cursor::cell(std::size_t column) {
  // A table has at least one column for SQLite, even if the records have no fields.
  if (column >= scan_.places_.size()) return null_cell;
  const std::size_t place = scan_.places_[column];
  while (cells_.size() <= place && !row_.cells.empty()) cells_.push_back(take_cell(row_.cells));
  return place < cells_.size() ? cells_[place] : null_cell;
}

}  // namespace sluice::query_module::sql
