#include <algorithm>

#include <sluice/flows/modules/standard/text/text_stream.hpp>

namespace sluice::standard_module {

TextSource::TextSource(Content content, const codecs::ContentCharset& charset, const Step& step,
                       Transcoder::Malformed malformed, const codecs::ContentCharset* transcoding)
    : content_(std::move(content)), stop_(step.stop_token()) {
  if (transcoding != nullptr || !charset.is_utf8) {
    transcoder_.emplace(charset.name, transcoding != nullptr ? transcoding->name : "UTF-8", malformed);
  }
}

void TextSource::read(std::string& out) {
  constexpr std::uint64_t piece_bytes = 128 << 10;
  if (offset_ > 0 && stop_.stop_requested()) throw Stopped();
  raw_.clear();
  std::string& target = transcoder_ ? raw_ : out;
  const std::size_t before = target.size();
  target.resize(before + std::min(piece_bytes, content_.size() - offset_));
  offset_ += content_.read(offset_, std::span(target).subspan(before));
  if (transcoder_) transcoder_->convert(raw_, at_end(), out);
}

std::size_t TextLines::find(char mark, std::size_t& known) const {
  if (known < start_ || (known < buffer_.size() && buffer_[known] != mark)) {
    known = std::min(buffer_.find(mark, std::max(known, start_)), buffer_.size());
  }
  return known;
}

void TextLines::check_length(std::size_t bytes) const {
  if (bytes > limit_.bytes) throw Error("a line is longer than {}: {}", to_text(limit_), advice_);
}

std::optional<TextLines::Line> TextLines::next() {
  std::size_t end = 0;
  // Two bytes more tell a CR from a CRLF, and whether anything follows.
  while (end = std::min(find('\n', next_lf_), find('\r', next_cr_)), end + 2 >= buffer_.size() && !source_.at_end()) {
    check_length(end - start_);
    buffer_.erase(0, start_);
    next_lf_ -= start_;
    next_cr_ -= start_;
    start_ = 0;
    source_.read(buffer_);
  }
  if (start_ == buffer_.size()) return std::nullopt;
  check_length(end - start_);
  const std::string_view text = buffer_;
  const std::size_t after = std::min(end + (end == next_cr_ && end + 1 == next_lf_ ? 2 : 1), text.size());
  const Line line{text.substr(start_, after - start_), end - start_, after == text.size()};
  start_ = after;
  return line;
}

TextSink::TextSink(const codecs::ContentCharset& charset, Step& step) : writer_(step.content()) {
  if (!charset.is_utf8) transcoder_.emplace("UTF-8", charset.name);
}

void TextSink::flush(bool is_last) {
  if (transcoder_) transcoder_->convert(buffer_, is_last, encoded_);
  writer_.write(transcoder_ ? encoded_ : buffer_);
  buffer_.clear();
  encoded_.clear();
}

Content TextSink::finish() {
  flush(true);
  return writer_.finish();
}

}  // namespace sluice::standard_module
