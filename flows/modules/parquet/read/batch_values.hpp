#pragma once

// Makes the values of records from a batch of the decoder's. It takes no size or offset in that on trust.

#include <string_view>
#include <vector>

#include <sluice/flows/modules/parquet/channel.hpp>
#include <sluice/flows/modules/parquet/read/file_schema.hpp>

namespace sluice::parquet_module {

class BatchValues {
 public:
  /// The column must outlive it.
  explicit BatchValues(const ReadColumn& column);

  /// Takes the column from the front of a batch, into which values then point. Throws ChannelClosed if it is cut short.
  void take(std::string_view& batch);

  std::size_t size() const { return is_set_.size(); }

  /// Throws CoercionError for a value that is not valid for its type, and Error.
  records::Value at(std::size_t row, records::Arena& arena) const;

 private:
  template <class Cell>
  Cell cell(std::size_t row) const;
  std::string_view text(std::size_t row) const;

  records::Value record_at(std::size_t row, records::Arena& arena) const;
  records::Value choice_at(std::size_t row, records::Arena& arena) const;
  records::Value array_at(CellRange list, records::Arena& arena) const;
  records::Value map_at(CellRange list, records::Arena& arena) const;

  const ReadColumn* column_;
  std::vector<BatchValues> children_;
  std::string_view is_set_;
  std::string_view cells_;
  std::string_view texts_;
};

}  // namespace sluice::parquet_module
