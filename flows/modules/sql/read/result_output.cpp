#include <algorithm>

#include <sluice/flows/modules/sql/read/content_spool.hpp>
#include <sluice/flows/modules/sql/read/fragment_encoder.hpp>
#include <sluice/flows/modules/sql/read/result_output.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

/// The rows that are read before the schema is chosen.
constexpr std::size_t sample_rows = 1000;
constexpr std::size_t sample_bytes = mebibytes(1).bytes;

constexpr std::size_t encoded_bytes_at_once = kibibytes(64).bytes;
constexpr std::uint64_t rows_between_clock_checks = 256;

}  // namespace

bool OutputOptions::ends_turn(const Step& step) const {
  if (!takes_one_turn) return step.is_overdue();
  if (step.stop_token().stop_requested()) throw Stopped();
  return false;
}

class ResultOutput::State {
 public:
  State(OutputOptions options, Result& result, RowConsumer& consumer, FlowFile model, FragmentNumbering numbering)
      : options_(std::move(options)),
        result_(result),
        consumer_(consumer),
        model_(std::move(model)),
        id_(numbering.id.text()),
        row_(result.columns().size()),
        first_index_(numbering.first_index) {}

  bool read(Step& step) {
    if (has_ended_) return true;
    if (!schema_) choose_schema(step);
    while (send_released(step) && !has_ended_ && has_room(step) && read_batch(step)) {
    }
    return has_ended_;
  }

  bool send_rest(Step& step) {
    released_ = written_;
    return send_released(step);
  }

  void send_all(Step& step) {
    options_.takes_one_turn = true;
    send_rest(step);
  }

 private:
  bool has_room(const Step& step) const { return options_.takes_one_turn || step.room() > 0; }

  void choose_schema(Step& step) {
    fetch_start_ = step.environment().now();
    const std::vector<Column> columns(result_.columns().begin(),
                                      result_.columns().end() - static_cast<std::ptrdiff_t>(options_.hidden_columns));
    std::vector<Value> shown;
    for (std::size_t count = 0; count < sample_rows && sample_arena_.held_bytes() < sample_bytes && fetch(); ++count) {
      for (Value& value : row_) value = sample_arena_.keep(value);
      sample_.insert(sample_.end(), row_.begin(), row_.end());
      shown.insert(shown.end(), row_.begin(), row_.begin() + std::ssize(columns));
      if (sample_.size() * sizeof(Value) >= sample_bytes) break;
    }
    options_.schema.has_further_rows = !is_exhausted_;
    schema_.emplace(columns, options_.schema, shown);
    encoder_ = FragmentEncoder::create(options_, schema_->schema(), model_);
  }

  bool fetch() {
    record_.arena.clear();
    is_exhausted_ = is_exhausted_ || !result_.next(row_, record_.arena);
    return !is_exhausted_;
  }

  /// Empty at the end.
  std::span<const Value> next_row() {
    if (sample_taken_ == sample_.size()) return fetch() ? row_ : std::span<const Value>();
    record_.arena.clear();
    sample_taken_ += row_.size();
    return std::span(sample_).subspan(sample_taken_ - row_.size(), row_.size());
  }

  /// Returns true if it has completed a batch, and false at the end of the turn or of the result.
  bool read_batch(Step& step) {
    while (++steps_ % rows_between_clock_checks != 0 || !options_.ends_turn(step)) {
      const std::span<const Value> row = next_row();
      const RowConsumer::Verdict verdict = row.empty() ? RowConsumer::Verdict::stop : consumer_.see(row);
      if (verdict == RowConsumer::Verdict::stop) {
        end_result(step);
        return false;
      }
      ++record_.number;
      if (verdict == RowConsumer::Verdict::skip) continue;
      write(row, step);
      if (fragment_rows_ != options_.max_rows) continue;
      end_fragment(step);
      if (written_ - released_ == options_.batch_size) {
        released_ = written_;
        return true;
      }
    }
    return false;
  }

  void write(std::span<const Value> row, Step& step) {
    if (fragment_rows_++ == 0) encoder_->begin();
    try {
      schema_->convert(row, record_);
      encoder_->write(record_);
    } catch (const Error& error) {
      throw Error("row {} of the result: {}", record_.number, error.what());
    }
    if (encoder_->bytes().size() >= encoded_bytes_at_once) take_encoded(step);
  }

  void take_encoded(Step& step) {
    std::string& bytes = encoder_->bytes();
    contents_.append(bytes, step);
    fragment_bytes_ += bytes.size();
    bytes.clear();
  }

  void end_fragment(Step& step) {
    encoder_->finish();
    take_encoded(step);
    const TimePoint now = step.environment().now();
    const std::string entry = Encoder()
                                  .number(std::exchange(fragment_bytes_, 0))
                                  .number(std::exchange(fragment_rows_, 0))
                                  .integer((now - std::exchange(fetch_start_, now)).count())
                                  .raw(consumer_.mark())
                                  .take();
    index_.append(Encoder().ordered(entry.size()).take(), step);
    index_.append(entry, step);
    ++written_;
  }

  void end_result(Step& step) {
    if (fragment_rows_ > 0) {
      end_fragment(step);
    } else if (written_ == 0 && first_index_ == 0 && options_.sends_empty_result) {
      encoder_->begin();
      end_fragment(step);
    }
    // A statement may give many results, which all wait for the last.
    contents_.release_memory(step);
    index_.release_memory(step);
    std::vector<Value>().swap(sample_);
    sample_arena_ = {};
    record_.arena = {};
    has_ended_ = true;
  }

  /// Returns whether all are sent.
  bool send_released(Step& step) {
    // At once, since the caller may catch a later Error, and commit what was sent before it.
    if (sent_ < released_) contents_.hold_until_commit(step);
    for (; sent_ < released_ && has_room(step); ++sent_) {
      Decoder entry(index_.take_text(Decoder(index_.take_text(sizeof(std::uint64_t))).ordered()));
      FlowFile flowfile = consumer_.create(step);
      flowfile.set_content(contents_.take_content(entry.number(), step));
      ResultFragment fragment{.index = first_index_ + sent_, .rows = entry.number()};
      fragment.fetch_time = Duration(entry.integer());
      fragment.mark = entry.rest();

      encoder_->set_attributes(flowfile, fragment.rows);
      if (options_.max_rows > 0) {
        flowfile.set("fragment.identifier", id_);
        flowfile.set("fragment.index", DecimalText(fragment.index).view());
        if (options_.batch_size == 0) {
          fragment.count = first_index_ + written_;
          flowfile.set("fragment.count", DecimalText(*fragment.count).view());
        }
      }
      consumer_.send(flowfile, fragment, step);
    }
    return sent_ == released_;
  }

  OutputOptions options_;
  Result& result_;
  RowConsumer& consumer_;
  FlowFile model_;
  std::string id_;

  std::vector<Value> row_;
  std::vector<Value> sample_;
  std::size_t sample_taken_ = 0;
  records::Arena sample_arena_;
  bool is_exhausted_ = false;
  bool has_ended_ = false;
  std::uint64_t steps_ = 0;

  std::optional<ResultSchema> schema_;
  std::unique_ptr<FragmentEncoder> encoder_;
  records::Record record_;
  std::uint64_t fragment_rows_ = 0;
  std::uint64_t fragment_bytes_ = 0;
  TimePoint fetch_start_;

  ContentSpool contents_;
  ContentSpool index_;  ///< for each fragment: the length of its entry, its size, rows, fetch time and mark
  std::uint64_t first_index_;
  std::uint64_t written_ = 0;
  std::uint64_t released_ = 0;  ///< those that may be sent
  std::uint64_t sent_ = 0;
};

ResultOutput::ResultOutput(OutputOptions options, Result& result, RowConsumer& consumer, const FlowFile& model,
                           FragmentNumbering numbering)
    : state_(std::make_unique<State>(std::move(options), result, consumer, model, numbering)) {}

ResultOutput::~ResultOutput() = default;

bool ResultOutput::read(Step& step) { return state_->read(step); }

bool ResultOutput::send_rest(Step& step) { return state_->send_rest(step); }

void ResultOutput::send_all(Step& step) { state_->send_all(step); }

void write_empty_result(const OutputOptions& options, FlowFile& flowfile, Step& step) {
  const auto encoder = FragmentEncoder::create(options, ResultSchema({}, options.schema).schema(), flowfile);
  encoder->begin();
  encoder->finish();
  flowfile.set_content(step.store(encoder->bytes()));
  FlowFile described = flowfile;
  encoder->set_attributes(described, 0);
  flowfile.set("mime.type", described.get("mime.type").text());
}

}  // namespace sluice::sql_module
