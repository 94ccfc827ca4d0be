#include <algorithm>
#include <string>
#include <string_view>

#include <sluice/flows/modules/files/tail/decompressed_file.hpp>
#include <sluice/flows/modules/files/tail/line_encoding.hpp>
#include <sluice/flows/modules/files/tail/tail_reader.hpp>

namespace sluice::files_module {
namespace {

/// How long a file that may have a writer must stay unchanged for its last message, or after a rotation its last line,
/// to count as whole.
constexpr Duration quiet_time = std::chrono::seconds(5);

constexpr std::uint64_t piece_bytes = TailReader::largest_piece.bytes;
static_assert(piece_bytes < DecompressedFile::look_back.bytes);

/// The size without the last line if that has no end. A carriage return may be the first half of one.
std::size_t whole_lines(std::string_view units) {
  if (units.ends_with('\r')) units.remove_suffix(1);
  return units.find_last_of("\r\n") + 1;
}

/// Looks for the place where the next flowfile ends, a piece at a time, and goes on where the last look stopped.
class EndSearch {
 public:
  EndSearch(const TailReader& rules, Step& step, TrackedFile& tracked, File& file)
      : rules_(rules),
        step_(step),
        tracked_(tracked),
        file_(file),
        start_(tracked.position.offset),
        encoding_(LineEncoding::of(file)),
        age_(std::max(step.environment().time_of_day() - tracked.status.modified, Duration::zero())) {}

  /// The read position's offset if nothing is complete. A `hole` at the read position is a piece of its own.
  std::uint64_t run(std::uint64_t hole) {
    const std::size_t unit = encoding_.unit_bytes;
    TrackedFile::Search& search = tracked_.search;
    if (search.offset <= start_ || search.offset > tracked_.size) search = {(start_ + unit - 1) / unit * unit, start_};
    for (const bool is_closed = is_finished();;) {
      if (step_.stop_token().stop_requested()) throw Stopped();
      load(search.offset);
      const bool is_sure = drop_unconfirmed_zeros();
      if (hole > 0) return start_ + std::min<std::uint64_t>(hole, units_.size() * unit);
      const bool is_all = is_sure && offset_ + bytes_.size() >= tracked_.size;
      if (is_all && is_closed) return tracked_.size;

      const std::size_t lines = whole_lines(units_);
      const std::uint64_t lines_end = lines > 0 ? offset_ + lines * unit : search.lines_end;
      if (lines_end > start_ && (!rules_.message_start || (is_all && is_last_message_whole()))) return lines_end;
      if (const auto message = last_message(lines, search.lines_end == offset_)) return *message;
      if (lines_end - start_ > rules_.largest_message) return lines_end;
      if (is_all || !is_sure || bytes_.size() < piece_bytes) {
        tracked_.is_exhausted = tracked_.is_live && is_all && lines_end == start_;
        return start_;
      }
      // The last unit may be a carriage return.
      search = {lines > 0 ? lines_end : offset_ + bytes_.size() - unit, lines_end};
    }
  }

 private:
  bool is_finished() {
    if (tracked_.compressed_end) return true;
    return !tracked_.is_live && age_ >= rules_.post_rotation_delay &&
           (age_ >= quiet_time || file_.writers() == Writers::none) && file_.status().size == tracked_.size;
  }

  bool is_last_message_whole() const {
    return step_.single_pass() || step_.environment().now() - tracked_.unchanged_since >= quiet_time;
  }

  void load(std::uint64_t offset) {
    offset_ = offset;
    bytes_.resize(std::min(tracked_.size - std::min(offset, tracked_.size), piece_bytes));
    bytes_.resize(file_.read(offset, bytes_));
    if (encoding_.unit_bytes > 1) narrowed_ = encoding_.narrow(bytes_);
    units_ = encoding_.unit_bytes > 1 ? narrowed_ : bytes_;
  }

  /// A network file system may show a file's new size before the new bytes, and zeros in their place. Those that stay
  /// for a while are real. Returns whether all of the piece can be trusted.
  bool drop_unconfirmed_zeros() {
    if (tracked_.compressed_end || age_ >= rules_.zero_fill_timeout) return true;
    const TimePoint now = step_.environment().now();
    std::optional<TrackedFile::ZeroFillWait>& zero_wait = tracked_.zero_fill_wait;
    const bool is_past = zero_wait && now - zero_wait->since >= rules_.zero_fill_timeout;
    const std::uint64_t trusted_bytes = is_past ? zero_wait->size - std::min(zero_wait->size, offset_) : 0;
    const std::size_t zero = units_.find('\0', trusted_bytes / encoding_.unit_bytes);
    if (zero == std::string_view::npos) return true;
    if (!zero_wait || offset_ + zero * encoding_.unit_bytes >= zero_wait->size) zero_wait = {tracked_.size, now};
    units_ = units_.substr(0, zero);
    return false;
  }

  /// Where the last message begins that does so within the piece's whole lines and after the read position. If that
  /// message is too large to hold, the end of those lines.
  std::optional<std::uint64_t> last_message(std::size_t lines, bool begins_with_line) const {
    const std::size_t unit = encoding_.unit_bytes;
    for (std::string_view before = units_.substr(0, lines); rules_.message_start && !before.empty();) {
      std::string_view rest = before;
      rest.remove_suffix(rest.ends_with("\r\n") ? 2 : 1);
      before = rest.substr(0, rest.find_last_of("\r\n") + 1);
      if ((lines - before.size()) * unit > rules_.largest_message) return offset_ + lines * unit;
      if (before.empty() && (!begins_with_line || offset_ == start_)) break;
      const auto line = std::string_view(bytes_).substr(before.size() * unit, (rest.size() - before.size()) * unit);
      if (rules_.message_start->is_found_in(encoding_.decode(line))) return offset_ + before.size() * unit;
    }
    return std::nullopt;
  }

  const TailReader& rules_;
  Step& step_;
  TrackedFile& tracked_;
  File& file_;
  std::uint64_t start_;
  LineEncoding encoding_;
  Duration age_;

  std::uint64_t offset_ = 0;  ///< of the piece
  std::string bytes_;
  std::string narrowed_;
  std::string_view units_;  ///< see LineEncoding::narrow()
};

/// A writer that goes on at its old offset after a truncation leaves a hole, which no one wrote.
std::uint64_t hole_at_position(const TrackedFile& tracked, File& file) {
  if (!tracked.follows_truncation) return 0;
  if (tracked.position.offset == 0 && LineEncoding::of(file).unit_bytes > 1) return 0;
  std::string bytes(std::min(tracked.size - tracked.position.offset, piece_bytes), '\0');
  bytes.resize(file.read(tracked.position.offset, bytes));
  return std::min(bytes.find_first_not_of('\0'), bytes.size());
}

/// Returns false if the file ends too soon.
bool copy_range(File& file, std::uint64_t start, std::uint64_t end, Step& step) {
  std::string bytes;
  for (; start < end; start += bytes.size()) {
    if (step.stop_token().stop_requested()) throw Stopped();
    bytes.resize(std::min(end - start, mebibytes(1).bytes));
    if (file.read(start, bytes) < bytes.size()) return false;
    step.content().write(bytes);
  }
  return true;
}

}  // namespace

Content TailReader::read(Step& step, TrackedFile& tracked, File& file) const {
  const std::uint64_t start = tracked.position.offset;
  if (start >= tracked.size) return {};
  const std::uint64_t hole = hole_at_position(tracked, file);
  const std::uint64_t end = EndSearch(*this, step, tracked, file).run(hole);
  if (end == start) return {};

  const ReadPosition next = ReadPosition::at(file, end);
  const bool is_copied = copy_range(file, std::min(start + hole, end), end, step);
  if (!is_copied || (!tracked.compressed_end && !(next.matches(file) && tracked.position.matches(file)))) {
    step.content().discard();
    tracked.status = {};  // it was truncated meanwhile, and the next round must look
    return {};
  }
  tracked.position = next;
  tracked.search = {};
  tracked.follows_truncation = hole > 0;
  return hole > 0 ? Content() : step.content().finish();
}

}  // namespace sluice::files_module
