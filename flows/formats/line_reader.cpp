#include <algorithm>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/formats/line_reader.hpp>

namespace sluice::formats {

std::optional<std::string_view> LineReader::next() {
  while (true) {
    const std::size_t lf = bytes_without_lf_ = std::min(unread_.find('\n', bytes_without_lf_), unread_.size());
    const std::size_t end = std::min(unread_.substr(0, lf).find('\r'), lf);
    if (end > max_line_size_.bytes) throw Error("line {}: it is longer than {}", number_ + 1, to_text(max_line_size_));
    // The byte after a CR tells whether it is a CRLF.
    if (end + 1 < unread_.size() || text_.has_read_all()) {
      if (unread_.empty()) return std::nullopt;
      const std::string_view line = unread_.substr(0, end);
      const std::size_t taken = std::min(end + 1 == lf ? end + 2 : end + 1, unread_.size());
      unread_.remove_prefix(taken);
      bytes_without_lf_ -= std::min(taken, bytes_without_lf_);
      ++number_;
      return codecs::without_bom(line);  // files that were joined may each have had one
    }
    unread_ = text_.fill(unread_);
  }
}

}  // namespace sluice::formats
