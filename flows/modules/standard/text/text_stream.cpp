#include <algorithm>

#include <sluice/flows/modules/standard/text/text_stream.hpp>

namespace sluice::standard_module {

std::string_view read_start(const FlowFile& flowfile, std::uint64_t limit, Step& step, std::string& buffer) {
  if (flowfile.size() <= std::max(limit, text_piece_bytes)) return step.read(flowfile).substr(0, limit);
  buffer.resize(limit);
  flowfile.content().read(0, buffer);
  return buffer;
}

codecs::ValidText read_for_search(const FlowFile& flowfile, const codecs::ContentCharset& charset,
                                  std::optional<ByteSize> stated_limit, std::string_view property, Step& step,
                                  std::string& buffer) {
  if (!stated_limit && flowfile.size() > codecs::max_searched_size.bytes) {
    throw Error("the content is larger than {}: split it first, or set {} to how much of it is to be searched",
                to_text(codecs::max_searched_size), property);
  }
  if (!stated_limit || flowfile.size() <= stated_limit->bytes)
    return charset.decode_for_search(step.read(flowfile), buffer);
  const Pooled<std::string> start;
  const codecs::ValidText decoded =
      charset.decode_for_search(read_start(flowfile, stated_limit->bytes, step, *start), buffer);
  if (decoded.text.data() != start->data()) return decoded;
  buffer.swap(*start);
  return {buffer, decoded.form};
}

TextSource::TextSource(const FlowFile& flowfile, const codecs::ContentCharset& charset, Step& step,
                       Transcoder::Malformed malformed, const codecs::ContentCharset* transcoding)
    : flowfile_(flowfile), step_(step), size_(flowfile.size()) {
  if (transcoding != nullptr || !charset.is_utf8) {
    transcoder_.emplace(charset.name, transcoding != nullptr ? std::string_view(transcoding->name) : "UTF-8",
                        malformed);
  }
}

std::string_view TextSource::read() {
  std::string_view bytes;
  if (size_ <= text_piece_bytes) {
    bytes = step_.read(flowfile_).substr(offset_);
  } else {
    if (offset_ >= text_piece_bytes && step_.stop_token().stop_requested()) throw Stopped();
    raw_.resize(std::min(text_piece_bytes, size_ - offset_));
    flowfile_.content().read(offset_, raw_);
    bytes = raw_;
  }
  offset_ += bytes.size();
  if (!transcoder_) return bytes;
  std::string& converted = *converted_.emplace();
  transcoder_->convert(bytes, at_end(), converted);
  return converted;
}

std::size_t TextLines::find(char mark, std::size_t& known) const {
  if (known < start_ || (known < text_.size() && text_[known] != mark)) {
    known = std::min(text_.find(mark, std::max(known, start_)), text_.size());
  }
  return known;
}

void TextLines::read_more() {
  buffer_.erase(0, start_);
  next_lf_ -= start_;
  next_cr_ -= start_;
  start_ = 0;
  const std::string_view piece = source_.read();
  text_ = buffer_.empty() && source_.at_end() ? piece : buffer_.append(piece);
}

void TextLines::check_length(std::size_t bytes) const {
  if (bytes > limit_.bytes) throw Error("a line is longer than {}: {}", to_text(limit_), advice_);
}

std::optional<TextLines::Line> TextLines::next() {
  std::size_t end = 0;
  // Two bytes more tell a CR from a CRLF, and whether anything follows.
  while (end = std::min(find('\n', next_lf_), find('\r', next_cr_)), end + 2 >= text_.size() && !source_.at_end()) {
    check_length(end - start_);
    read_more();
  }
  if (start_ == text_.size()) return std::nullopt;
  check_length(end - start_);
  const std::string_view text = text_;
  const std::size_t after = std::min(end + (end == next_cr_ && end + 1 == next_lf_ ? 2 : 1), text.size());
  const Line line{text.substr(start_, after - start_), end - start_, after == text.size()};
  start_ = after;
  return line;
}

TextSink::TextSink(const codecs::ContentCharset& charset, Step& step) : writer_(step.content()) {
  if (!charset.is_utf8) transcoder_.emplace("UTF-8", charset.name);
}

void TextSink::flush(bool is_last) {
  if (transcoder_) {
    const Pooled<std::string> encoded;
    transcoder_->convert(buffer_->view(), is_last, *encoded);
    writer_.write(*encoded);
  } else {
    writer_.write(buffer_->view());
  }
  buffer_->clear();
}

Content TextSink::finish() {
  flush(true);
  return writer_.finish();
}

}  // namespace sluice::standard_module
