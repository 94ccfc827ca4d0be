#include <utility>

#include <sluice/flows/sdk/memory_content.hpp>
#include <sluice/flows/sdk/messages/demarcated_content.hpp>
#include <sluice/flows/sdk/messages/outgoing_messages.hpp>

namespace sluice::messages {

class OutgoingMessages::State {
 public:
  explicit State(Options options)
      : options_(std::move(options)), printer_(options_.writer, records::record_writer_property().name) {}

  void open(const FlowFile& flowfile, Step& step, std::string_view demarcator) {
    flowfile_ = &flowfile;
    step_ = &step;
    count_ = 0;
    is_whole_ = !options_.reader && demarcator.empty();
    if (options_.reader) return open_records();
    if (!is_whole_) pieces_.open(flowfile, step, demarcator);
  }

  std::optional<std::string_view> next() {
    if (is_whole_) {
      if (std::exchange(count_, 1) == 1) return std::nullopt;
      check_size(flowfile_->size());
      return step_->read(*flowfile_);
    }
    check_stop();
    try {
      const std::optional<std::string_view> message = options_.reader ? next_of_records() : next_piece();
      if (message) check_size(message->size());
      return message;
    } catch (const Error& error) {
      const std::string place = location();
      throw Error("{}{}{}", place, place.empty() ? "" : ": ", error.what());
    }
  }

  std::uint64_t count() const { return count_; }
  const records::Record& record() const { return record_; }
  const records::SchemaPtr& schema() const { return source_->schema(); }

  std::string location() const {
    if (!options_.reader) return fmt::format("message {}", count_);
    return source_ ? source_->location() : "";
  }

  void check_size(std::uint64_t bytes) const {
    if (bytes <= options_.max_size.bytes) return;
    throw Error("the message is larger than {}, which is {}", options_.limit_name, to_text(options_.max_size));
  }

 private:
  void check_stop() const {
    if (step_->stop_token().stop_requested()) throw Stopped();
  }

  std::optional<std::string_view> next_piece() {
    ++count_;
    const std::optional<std::string_view> piece = pieces_.next(options_.max_size.bytes);
    if (!piece) --count_;
    return piece;
  }

  void open_records() {
    source_.reset();
    stream_.reset();
    is_finished_ = false;
    FlowFile input = *flowfile_;
    if (input.size() <= max_small_content_bytes) input.set_content(memory_.view(step_->read(*flowfile_)));
    source_ = options_.reader->open(input);
    while (!source_->prepare()) check_stop();
    printer_.begin(*flowfile_);
    if (!options_.is_one_stream || !options_.writer) return;
    stream_ = options_.writer->open(*flowfile_, schema());
    stream_->expect_single_record();
    // Each record needs its own reference to the schema.
    if (!stream_->header().empty()) stream_.reset();
  }

  bool read_record() {
    is_finished_ = is_finished_ || !source_->next(record_);
    count_ += is_finished_ ? 0 : 1;
    return !is_finished_;
  }

  std::optional<std::string_view> next_of_records() {
    if (stream_) return next_of_stream();
    if (!read_record()) return std::nullopt;
    return options_.writer ? printer_.print(record_, schema()) : "";
  }

  std::optional<std::string_view> next_of_stream() {
    std::string& bytes = stream_->bytes();
    for (bytes.clear(); bytes.empty() && !is_finished_; check_stop()) {
      if (read_record()) {
        stream_->write(record_);
      } else if (count_ > 0) {
        stream_->finish();
      }
    }
    return bytes.empty() ? std::nullopt : std::optional<std::string_view>(bytes);
  }

  Options options_;
  const FlowFile* flowfile_ = nullptr;
  Step* step_ = nullptr;
  std::uint64_t count_ = 0;
  bool is_whole_ = true;

  DemarcatedContent pieces_;

  MemoryContent memory_;
  std::unique_ptr<records::RecordSource> source_;
  records::Record record_;
  bool is_finished_ = false;
  MessagePrinter printer_;
  std::unique_ptr<records::RecordSink> stream_;
};

OutgoingMessages::OutgoingMessages(Options options) : state_(std::make_unique<State>(std::move(options))) {}

OutgoingMessages::~OutgoingMessages() = default;

void OutgoingMessages::open(const FlowFile& flowfile, Step& step, std::string_view demarcator) {
  state_->open(flowfile, step, demarcator);
}

std::optional<std::string_view> OutgoingMessages::next() { return state_->next(); }
std::uint64_t OutgoingMessages::count() const { return state_->count(); }
const records::Record& OutgoingMessages::record() const { return state_->record(); }
const records::SchemaPtr& OutgoingMessages::schema() const { return state_->schema(); }
std::string OutgoingMessages::location() const { return state_->location(); }
void OutgoingMessages::check_size(std::uint64_t bytes) const { state_->check_size(bytes); }

}  // namespace sluice::messages
