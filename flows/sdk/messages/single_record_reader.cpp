#include <sluice/flows/sdk/messages/incoming_records.hpp>
#include <sluice/flows/sdk/messages/message_flowfile.hpp>
#include <sluice/flows/sdk/records/reader_selector.hpp>

namespace sluice::messages {

class SingleRecordReader::State {
 public:
  explicit State(std::shared_ptr<const records::RecordReader> given) : reader(std::move(given)) {}

  std::shared_ptr<const records::RecordReader> reader;
  MessageFlowFile flowfile{reader->reads_attributes() || records::as_selector(*reader) != nullptr};
  records::Record record;
};

SingleRecordReader::SingleRecordReader(std::shared_ptr<const records::RecordReader> reader)
    : state_(std::make_unique<State>(std::move(reader))) {}

SingleRecordReader::~SingleRecordReader() = default;

SingleRecordReader::Result SingleRecordReader::read(std::string_view bytes, IncomingBatch& batch, std::size_t index,
                                                    records::Arena& arena) {
  if (bytes.empty()) return {};
  const std::unique_ptr<records::RecordSource> source = state_->reader->open(state_->flowfile.of(batch, index, bytes));
  while (!source->prepare()) {
  }
  if (!source->next(state_->record)) return {};
  return {arena.keep(state_->record.fields), source->schema()};
}

}  // namespace sluice::messages
