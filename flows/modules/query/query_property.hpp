#pragma once

// What QueryRecord and JoinEnrichment share: a property that holds a query, and the inputs of one run of it.

#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/query.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::query_module {

/// Immutable.
class QueryProperty {
 public:
  static constexpr auto default_precision = "Default Decimal Precision";
  static constexpr auto default_scale = "Default Decimal Scale";

  static PropertySpec precision_property(const char* summary);
  static PropertySpec scale_property();

  /// Refuses the property unless it is a query of these tables. The spec must have the two properties above.
  QueryProperty(Setup& setup, const std::string& name, const std::vector<std::string>& tables);

  const sql::Statement& statement() const { return *statement_; }

  /// `formats` must outlive the query.
  sql::Inputs inputs_for(const FlowFile& flowfile, const records::ValueFormats& formats, Step& step) const;

 private:
  std::shared_ptr<const sql::Statement> statement_;
  std::vector<Expression> values_;  ///< one for each placeholder in the statement
  Expression precision_;
  Expression scale_;
};

}  // namespace sluice::query_module
