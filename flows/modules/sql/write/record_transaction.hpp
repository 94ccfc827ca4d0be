#pragma once

// PutDatabaseRecord's writer, which turns records into statements.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/statement/statement_template.hpp>
#include <sluice/flows/modules/sql/write/record_commands.hpp>
#include <sluice/flows/modules/sql/write/table_properties.hpp>
#include <sluice/flows/modules/sql/write/transaction_writer.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::sql_module {

struct PutRecordSettings {
  std::shared_ptr<records::RecordReader> reader;
  TableProperties table;
  RowRules rules;
  std::optional<FlowFileCommand> command;  ///< nothing if an attribute has it
  std::optional<records::RecordPath> type_path;
  std::optional<records::RecordPath> data_path;
  Expression update_keys;
  Expression delete_keys;
  Expression sql_field;
  bool allows_several_statements = false;
  std::vector<StatementTemplate> before;  ///< each flowfile's records
  std::vector<StatementTemplate> after;
  Expression max_rows;  ///< `Maximum Batch Size`
  std::size_t cache_size = 0;
};

/// The sink and the settings must outlive it.
std::unique_ptr<TransactionWriter> make_record_transaction(const TransactionSink& sink, std::string_view task_id,
                                                           const PutRecordSettings& settings);

}  // namespace sluice::sql_module
