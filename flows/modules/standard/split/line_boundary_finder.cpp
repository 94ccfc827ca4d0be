#include <algorithm>
#include <utility>

#include <sluice/flows/modules/standard/split/line_boundary_finder.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::standard_module {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

inline void LineBoundaryFinder::Run::add(const Line& line) {
  end = line.end;
  ++lines;
  if (line.blank()) return;
  text_end = line.text_end;
  ++item_count;
}

inline void LineBoundaryFinder::close(Run& body, std::vector<FragmentRange>& ranges) const {
  const std::uint64_t length = (rules_.trims ? body.text_end : body.end) - body.start;
  if (length > 0 || header_.end > 0) {
    // Filled in place: a temporary is stored in words and loaded in vectors, which stalls for longer than a line takes.
    FragmentRange& range = ranges.emplace_back();
    range.offset = body.start;
    range.length = length;
    range.header_length = length > 0 ? header_.end : bare_header_length();
    range.item_count = body.item_count;
  }
  body = Run::at(body.end);
}

inline void LineBoundaryFinder::add_to_body(const Line& line, Run& body, std::vector<FragmentRange>& ranges) const {
  if (header_.end + (line.end - body.start) > rules_.max_bytes && body.lines > 0) {
    close(body, ranges);
    // NiFi counts the line that did not fit even if it is blank.
    if (line.blank()) body.item_count = 1;
  }
  body.add(line);
  if (body.lines == rules_.max_lines) close(body, ranges);
}

LineBoundaryFinder::LineBoundaryFinder(LineRules rules)
    : rules_(std::move(rules)), in_header_(rules_.header_lines > 0 || !rules_.header_marker.empty()) {}

LineBoundaryFinder::LineBoundaryFinder(std::uint64_t offset, std::string_view plan)
    : scanner_(offset), body_(Run::at(offset)) {
  Decoder in(plan);
  rules_ = {in.number(), in.number(), in.flag(), in.number(), std::string(in.text())};
  if (offset == 0) {
    *this = LineBoundaryFinder(rules_);
  } else {
    header_.text_end = in.number();
    header_.end = in.number();
  }
  checks_start_ = false;
}

std::string LineBoundaryFinder::plan() const {
  Encoder out;
  out.number(rules_.max_lines).number(rules_.max_bytes).flag(rules_.trims);
  out.number(rules_.header_lines).text(rules_.header_marker);
  return out.number(header_.text_end).number(header_.end).take();
}

// Flattened, and with the body in a local, so that the work for a line stays in registers.
[[gnu::flatten]] void LineBoundaryFinder::scan(std::string_view bytes, std::vector<FragmentRange>& ranges) {
  // In UTF-16, a cut after the byte of a line break would split a character.
  if (std::exchange(checks_start_, false) && (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))) {
    throw Error("its byte order mark says that it is UTF-16: make it UTF-8 first, with ConvertCharacterSet");
  }
  if (!in_header_) {
    Run body = body_;
    scanner_.scan(bytes, [&](const Line& line) { add_to_body(line, body, ranges); });
    body_ = body;
    return;
  }

  const std::uint64_t offset = scanner_.offset();
  scanner_.scan(bytes, [&](const Line& line) {
    if (in_header_) note_opening(bytes, offset, line.start, line.end);
    if (!add_to_header(line)) add_to_body(line, body_, ranges);
  });
  if (in_header_) note_opening(bytes, offset, scanner_.line_start(), scanner_.offset());
}

[[gnu::flatten]] void LineBoundaryFinder::scan_summary(const ScanSummary& summary, std::size_t size,
                                                       std::vector<FragmentRange>& ranges) {
  Run body = body_;
  scanner_.scan_summary(summary, size, [&](const Line& line) { add_to_body(line, body, ranges); });
  body_ = body;
}

void LineBoundaryFinder::finish(std::vector<FragmentRange>& ranges) {
  scanner_.finish([&](const Line& line) {
    if (!add_to_header(line)) add_to_body(line, body_, ranges);
  });
  if (body_.lines > 0) close(body_, ranges);

  if (header_.lines == 0 || header_.end < scanner_.offset()) return;
  if (header_.lines < rules_.header_lines) {
    throw Error("the content ends after {} of the {} lines that Header Line Count asks for", header_.lines,
                rules_.header_lines);
  }
  ranges.push_back({.length = bare_header_length()});
}

bool LineBoundaryFinder::add_to_header(const Line& line) {
  if (!in_header_) return false;
  if (rules_.header_lines == 0) {
    const bool has_bom = line.start == 0 && opening_.starts_with(byte_order_mark);
    in_header_ = opening_.starts_with(rules_.header_marker) ||
                 (has_bom && opening_.substr(byte_order_mark.size()).starts_with(rules_.header_marker));
    if (!in_header_) {
      // NiFi counts the line that ends such a header even if it is blank.
      if (header_.lines > 0 && line.blank()) body_.item_count = 1;
      return false;
    }
  }
  if (line.end > rules_.max_bytes) {
    throw Error("the header takes at least {} bytes, more than the Maximum Fragment Size of {} bytes", line.end,
                rules_.max_bytes);
  }
  opening_.clear();
  header_.add(line);
  body_ = Run::at(line.end);
  in_header_ = header_.lines != rules_.header_lines;
  return true;
}

void LineBoundaryFinder::note_opening(std::string_view bytes, std::uint64_t offset, std::uint64_t start,
                                      std::uint64_t end) {
  const std::uint64_t from = std::max(start, offset);
  const std::size_t wanted = byte_order_mark.size() + rules_.header_marker.size() - opening_.size();
  opening_ += bytes.substr(from - offset, std::min<std::uint64_t>(end - from, wanted));
}

}  // namespace sluice::standard_module
