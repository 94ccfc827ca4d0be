#include <sluice/flows/modules/query/sql/table_reader.hpp>
#include <sluice/flows/sdk/records/record_processor.hpp>

namespace sluice::query_module::sql {

TableReader::Pass::Pass(TableReader& reader)
    : budget_(reader.budget_),
      reopened_(std::exchange(reader.is_unread_, false) ? nullptr : reader.source_.reopen()),
      source_(reopened_ ? *reopened_ : reader.source_),
      progress_(source_.progress()) {
  if (reader.fields_) source_.select_fields(*reader.fields_);
}

bool TableReader::Pass::read_some(const records::PieceConsumerFactory& make_consumer,
                                  const std::function<void(const records::Record&)>& take) {
  try {
    if (!source_.read_pieces(make_consumer)) {
      if (!source_.next(record_)) return false;
      take(record_);
    }
  } catch (const Error& error) {
    throw LocatedError(records::record_failure_reason(error, &source_));
  }
  const std::uint64_t before = std::exchange(progress_, source_.progress());
  budget_.spend(progress_ - before + 1);
  return true;
}

void TableReader::blame(std::uint64_t record_number, const Error& error) const {
  budget_.lift_limit();
  const std::unique_ptr<records::RecordSource> source = source_.reopen();
  for (records::Record record; record.number < record_number && source->next(record);) {
    budget_.spend(records::record_cost_bytes);
  }
  throw LocatedError(records::record_failure_reason(error, source.get()));
}

}  // namespace sluice::query_module::sql
