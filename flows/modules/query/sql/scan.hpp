#pragma once

// Carries out a ScanPlan: filters the records of a table, computes and merges their rows, and looks rows up for joins.

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/flows/modules/query/sql/group_table.hpp>
#include <sluice/flows/modules/query/sql/row_store.hpp>
#include <sluice/flows/modules/query/sql/table_reader.hpp>

namespace sluice::query_module::sql {

/// Loads the record, and returns whether it passes the plan's filters.
bool passes_filters(const ScanPlan& plan, const records::Record& record, Evaluator& evaluator);

/// Not thread-safe. Any call throws what TableReader::Pass does.
class Scan {
  class Stream;

 public:
  /// Goes through rows of a scan, which must outlive it.
  class Cursor {
   public:
    explicit Cursor(Scan& scan);
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor();

    /// Each goes to the first row: of all, or of those whose join keys have that hash.
    void rewind();
    void look_up(std::uint32_t hash);
    void advance();

    bool has_row() const { return has_row_; }
    const RowHeader& header() const { return row_.header; }
    std::string_view cell(std::size_t column);

   private:
    bool next_row();

    Scan& scan_;
    std::unique_ptr<Stream> stream_;
    RowStore::Position position_ = 0;
    bool is_lookup_ = false;
    std::vector<RowStore::Position> found_;
    bool has_row_ = false;
    Row row_;  ///< its cells are those that are not yet in `cells_`
    std::vector<std::string_view> cells_;
    std::string buffer_;
  };

  /// Bit n of `used_columns` says whether column n is read. The last bit stands for all later columns too. The other
  /// arguments must outlive it.
  Scan(const ScanPlan& plan, std::uint64_t used_columns, TableReader& reader, const records::ValueFormats& formats,
       Budget& budget);

  /// Reads all rows into the store, if that is not yet done.
  void store_rows();

  const TableReader& reader() const { return reader_; }

 private:
  class RowMaker;
  class Piece;

  const ScanPlan& plan_;
  TableReader& reader_;
  const records::ValueFormats& formats_;
  Budget& budget_;
  std::vector<const Node*> cells_;   ///< the columns that are used
  std::vector<Merge> merges_;        ///< of those
  std::vector<std::size_t> places_;  ///< for each column, its index among those
  std::size_t passes_ = 0;
  std::optional<RowStore> store_;
};

}  // namespace sluice::query_module::sql
