#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/sdk/records/piece_reader.hpp>

namespace sluice::records {
namespace {

/// A piece and what is printed of it stay in a core's cache.
constexpr std::uint64_t max_piece_bytes = kibibytes(256).bytes;
constexpr std::uint64_t min_piece_bytes = kibibytes(4).bytes;
constexpr std::uint64_t min_pieces = 16;
constexpr std::uint64_t pieces_per_round = 48;
constexpr std::uint64_t max_paused_pieces = 32;

/// Limits on the results that are not yet committed: of one piece, and of all finished ones.
constexpr std::size_t max_result_bytes = mebibytes(2).bytes;
constexpr std::size_t max_waiting_bytes = mebibytes(12).bytes;
constexpr std::size_t max_threads = 16;

constexpr std::uint64_t sample_bytes = kibibytes(16).bytes;

/// Looks in a short stretch first, which is enough unless records are long.
std::optional<std::uint64_t> find_cut(const ContentCutter& cutter, std::uint64_t from, std::uint64_t content_bytes) {
  for (const ByteSize reach : {kibibytes(4), kibibytes(32), kibibytes(256)}) {
    if (from >= content_bytes) break;
    if (const auto cut = cutter.find_cut(from, std::min(from + reach.bytes, content_bytes))) return cut;
    if (from + reach.bytes >= content_bytes) return content_bytes;
  }
  return from >= content_bytes ? std::optional(content_bytes) : std::nullopt;
}

/// One call of PieceReader::read(). Each thread takes the next piece that no other has, and the calling thread also
/// commits the finished ones. It ends at the first piece that is given up.
class Round {
 public:
  struct Piece {
    enum class State { open, finished, given_up };

    std::unique_ptr<PieceConsumer> consumer;
    std::unique_ptr<RecordParser> parser;
    std::uint64_t records = 0;
    std::size_t held_bytes = 0;
    std::atomic<State> state = State::open;
    std::once_flag end_search;
    std::optional<std::uint64_t> end;
  };

  Round(CuttableParser& parser, const ContentCutter& cutter, std::uint64_t piece_bytes, std::uint64_t content_bytes)
      : parser_(parser),
        cutter_(cutter),
        start_(parser.offset()),
        piece_bytes_(piece_bytes),
        content_bytes_(content_bytes),
        pieces_(std::min(pieces_per_round, (content_bytes - start_ + piece_bytes - 1) / piece_bytes)) {}

  /// Returns false if the factory makes no consumer.
  bool run(Executor& executor, const PieceConsumerFactory& make_consumer) {
    for (Piece& piece : pieces_) {
      piece.consumer = make_consumer();
      if (!piece.consumer) return false;
    }
    const std::thread::id caller = std::this_thread::get_id();
    executor.share(std::min(max_threads, pieces_.size()), [&](std::size_t /*part*/) {
      if (std::this_thread::get_id() == caller) return lead();
      const std::stop_token stop = stop_.get_token();
      const InterruptionScope scope(stop);
      while (read_next_piece()) {
      }
    });
    lead();  // in case the other threads took all parts
    if (failure_) std::rethrow_exception(failure_);
    return true;
  }

  std::uint64_t records() const { return records_; }
  std::size_t committed_pieces() const { return committed_; }
  bool has_given_up() const { return has_given_up_; }
  std::size_t largest_result_bytes() const {
    return std::ranges::max_element(pieces_, {}, &Piece::held_bytes)->held_bytes;
  }

 private:
  using State = Piece::State;

  void lead() {
    try {
      while (committed_ < pieces_.size() && !has_given_up_ && !failure_) {
        Piece& piece = pieces_[committed_];
        if (piece.state != State::open) {
          has_given_up_ = !commit(piece);
        } else if (!read_next_piece() && committed_ < next_) {
          wait_for(piece);
        }
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
    is_ending_ = true;
    stop_.request_stop();
  }

  /// Only the calling thread can see that the engine is stopping, so it looks now and then.
  void wait_for(const Piece& piece) {
    std::unique_lock lock(mutex_);
    while (!piece_ended_.wait_for(lock, std::chrono::milliseconds(50), [&] { return piece.state != State::open; })) {
      check_interruption();
    }
  }

  bool commit(Piece& piece) {
    if (piece.state == State::given_up || !parser_.agrees_with(*piece.parser) || !piece.consumer->commit())
      return false;
    parser_.pass_over(*piece.parser);
    piece.consumer.reset();
    piece.parser.reset();
    records_ += piece.records;
    waiting_bytes_ -= piece.held_bytes;
    ++committed_;
    return true;
  }

  bool read_next_piece() {
    if (is_ending_ || waiting_bytes_ > max_waiting_bytes) return false;
    const std::size_t index = next_++;
    if (index >= pieces_.size()) return false;
    Piece& piece = pieces_[index];
    State state = State::given_up;
    try {
      if (read_piece(index)) state = State::finished;
    } catch (...) {  // NOLINT(bugprone-empty-catch): the main parser meets the same fault, if it is a real one
    }
    if (state == State::given_up) is_ending_ = true;
    waiting_bytes_ += piece.held_bytes;
    const std::lock_guard lock(mutex_);
    piece.state = state;
    piece_ended_.notify_one();
    return true;
  }

  bool read_piece(std::size_t index) {
    Piece& piece = pieces_[index];
    const std::optional<std::uint64_t> start = index == 0 ? start_ : end_of(index - 1);
    const std::optional<std::uint64_t> end = end_of(index);
    if (!start || !end || *end < *start) return false;
    piece.parser = cutter_.parser(*start, *end);
    std::size_t held_bytes = 0;
    Record record;
    for (; held_bytes <= max_result_bytes && piece.parser->next(record); record.arena.clear()) {
      ++record.number;
      piece.consumer->take(record);
      record.is_verbatim = false;
      held_bytes = piece.consumer->held_bytes();
    }
    piece.records = record.number;
    piece.held_bytes = held_bytes;
    return held_bytes <= max_result_bytes;
  }

  std::optional<std::uint64_t> end_of(std::size_t index) {
    Piece& piece = pieces_[index];
    std::call_once(piece.end_search, [&] {
      try {
        piece.end = find_cut(cutter_, start_ + (index + 1) * piece_bytes_, content_bytes_);
      } catch (...) {  // NOLINT(bugprone-empty-catch): there is no cut, then
      }
    });
    return piece.end;
  }

  CuttableParser& parser_;
  const ContentCutter& cutter_;
  std::uint64_t start_;
  std::uint64_t piece_bytes_;
  std::uint64_t content_bytes_;
  std::vector<Piece> pieces_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> waiting_bytes_ = 0;
  std::atomic<bool> is_ending_ = false;
  std::stop_source stop_;  ///< interrupts the other threads once their pieces are of no use
  std::mutex mutex_;
  std::condition_variable piece_ended_;

  // Only the calling thread uses these.
  std::size_t committed_ = 0;
  std::uint64_t records_ = 0;
  bool has_given_up_ = false;
  std::exception_ptr failure_;
};

}  // namespace

PieceReader::PieceReader(CuttableParser& parser, std::uint64_t content_bytes, Executor& executor)
    : parser_(parser),
      content_bytes_(content_bytes),
      executor_(executor),
      piece_bytes_(std::clamp(content_bytes / min_pieces, min_piece_bytes, max_piece_bytes)) {}

std::optional<std::uint64_t> PieceReader::read(const PieceConsumerFactory& make_consumer) {
  if (pause_bytes_ > max_paused_pieces * piece_bytes_) return std::nullopt;
  const std::unique_ptr<ContentCutter> cutter = parser_.cutter();
  if (!cutter) return std::nullopt;
  if (parser_.offset() >= content_bytes_) return 0;
  Round round(parser_, *cutter, piece_bytes_, content_bytes_);
  if (!round.run(executor_, make_consumer)) return std::nullopt;

  if (round.committed_pieces() > 1) pause_bytes_ = 0;
  if (round.has_given_up()) {
    pause_bytes_ = std::max(piece_bytes_, 2 * pause_bytes_);
    resume_offset_ = parser_.offset() + pause_bytes_;
  }
  if (round.largest_result_bytes() > max_result_bytes / 2) piece_bytes_ = std::max(min_piece_bytes, piece_bytes_ / 2);
  return round.records();
}

void sample_piece(const ContentCutter& cutter, std::uint64_t from, std::uint64_t content_bytes,
                  const std::function<void(Record&)>& visit) {
  try {
    const std::optional<std::uint64_t> start = find_cut(cutter, from, content_bytes);
    if (!start) return;
    const std::unique_ptr<RecordParser> parser = cutter.parser(*start, std::min(*start + sample_bytes, content_bytes));
    for (Record record; parser->next(record); record.arena.clear()) visit(record);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the stretch ends anywhere
  }
}

}  // namespace sluice::records
