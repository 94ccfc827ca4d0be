#include <boost/algorithm/string/case_conv.hpp>

#include <sluice/flows/modules/http/form_parts.hpp>
#include <sluice/flows/sdk/archives.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

constexpr auto max_size = "Multipart Request Max Size";
constexpr auto buffer_size = "Multipart Read Buffer Size";

constexpr std::size_t max_parts = 1000;
constexpr std::size_t max_boundary_bytes = 200;
constexpr ByteSize max_part_head = kibibytes(8);
constexpr std::string_view line_end = "\r\n";

class FormReader {
 public:
  FormReader(const Content& body, const std::string& boundary) : window_(body), delimiter_("\r\n--" + boundary) {}

  std::vector<Part> read() {
    const std::string_view opening = std::string_view(delimiter_).substr(line_end.size());
    offset_ = ahead(opening.size()) == opening ? opening.size() : find_delimiter() + delimiter_.size();
    check_ignored(at(0, std::min(offset_, max_part_head.bytes)));
    std::vector<Part> parts;
    while (ahead(2) != "--") {
      if (parts.size() == max_parts) throw Error("a form may have at most {} parts", max_parts);
      const http::Headers headers = read_head();
      // With no content, the empty line after the head may also serve as the start of the delimiter.
      offset_ -= line_end.size();
      const std::uint64_t end = find_delimiter();
      const std::uint64_t start = std::min(offset_ + line_end.size(), end);
      parts.push_back({describe(headers, end - start), window_.part(start, end - start)});
      offset_ = end + delimiter_.size();
    }
    const std::string_view epilogue = at(offset_ + 2, max_part_head.bytes);
    if (!trim(epilogue.substr(0, epilogue.find('\n'))).empty())
      throw Error("the form's boundary occurs inside one of its parts");
    check_ignored(epilogue);
    return parts;
  }

 private:
  /// Text before the first boundary and after the last means nothing, unless damage has left a part there.
  static void check_ignored(std::string_view text) {
    if (boost::to_lower_copy(std::string(text)).find("content-disposition:") == std::string::npos) return;
    throw Error("a part of the form lies before its first boundary or after its last");
  }

  std::string_view at(std::uint64_t offset, std::uint64_t most) {
    return window_.at(offset, std::min(most, window_.size() - offset));
  }
  std::string_view ahead(std::uint64_t most) { return at(offset_, most); }

  std::uint64_t find_delimiter() {
    constexpr std::uint64_t stride = kibibytes(16).bytes;
    for (std::uint64_t start = offset_; start < window_.size(); start += stride) {
      const std::size_t found = at(start, stride + delimiter_.size()).find(delimiter_);
      if (found != std::string_view::npos) return start + found;
    }
    throw Error("the form ends before its last boundary");
  }

  /// From the end of a delimiter.
  http::Headers read_head() {
    std::string_view head = ahead(max_part_head.bytes);
    const std::size_t size = head.find("\r\n\r\n");
    if (size == std::string_view::npos) {
      throw Error("the head of a part of the form is cut short, or takes more than {}", to_text(max_part_head));
    }
    offset_ += size + 2 * line_end.size();
    head = head.substr(0, size + line_end.size());
    const auto next_line = [&] {
      const std::string_view line = head.substr(0, head.find(line_end));
      head.remove_prefix(line.size() + line_end.size());
      return line;
    };
    if (!trim(next_line()).empty()) throw Error("the form's boundary occurs inside one of its parts");
    http::Headers headers;
    while (!head.empty()) {
      const std::string_view line = next_line();
      const std::size_t colon = line.find(':');
      if (colon == std::string_view::npos) throw Error("a part of the form has a header with no colon");
      headers.push_back(
          {http::as_valid_utf8(trim(line.substr(0, colon))), http::as_valid_utf8(trim(line.substr(colon + 1)))});
    }
    return headers;
  }

  static AttributeMap describe(const http::Headers& headers, std::uint64_t size) {
    AttributeMap attributes{{"http.multipart.size", std::to_string(size)}};
    for (const auto& [name, value] : http::join_repeated_headers(headers)) {
      attributes.emplace("http.headers.multipart." + boost::to_lower_copy(name), value);
    }
    if (const std::string* type = http::find_header(headers, "Content-Type"))
      attributes["http.multipart.content.type"] = *type;
    const std::string_view disposition = http::header_text(headers, "Content-Disposition");
    if (auto name = http::header_parameter(disposition, "name")) attributes["http.multipart.name"] = std::move(*name);
    if (auto filename = http::header_parameter(disposition, "filename")) {
      AttributeMap names{{"filename", std::move(*filename)}};
      formats::archives::confine_names(names);
      for (auto& [name, value] : names) attributes["http.multipart." + name] = std::move(value);
    }
    return attributes;
  }

  formats::archives::ContentWindow window_;
  std::string delimiter_;
  std::uint64_t offset_ = 0;
};

}  // namespace

bool is_form(const http::Request& request) {
  return http::has_media_type(http::header_text(request.headers, "Content-Type"), "multipart/form-data");
}

std::vector<Part> form_parts(const http::Request& request, const Content& body) {
  const std::string boundary =
      http::header_parameter(http::header_text(request.headers, "Content-Type"), "boundary").value_or("");
  if (boundary.empty() || boundary.size() > max_boundary_bytes) {
    throw Error("the form's Content-Type must name a boundary of 1 to {} characters", max_boundary_bytes);
  }
  std::vector<Part> parts = FormReader(body, boundary).read();
  if (parts.empty()) throw Error("the form has no parts");
  for (std::size_t index = 0; index < parts.size(); ++index) {
    parts[index].attributes["http.multipart.fragments.sequence.number"] = std::to_string(index + 1);
    parts[index].attributes["http.multipart.fragments.total.number"] = std::to_string(parts.size());
  }
  return parts;
}

std::vector<PropertySpec> with_form_properties(std::vector<PropertySpec> own) {
  own.push_back({max_size, "A larger form is answered with 413.", PropertyType::size, "1 MB"});
  own.push_back({buffer_size, "A larger form goes to the disk as it comes.", PropertyType::size, "512 KB"});
  return own;
}

std::vector<AttributeSpec> with_form_attributes(std::vector<AttributeSpec> own) {
  own.insert(own.end(), {{"http.multipart.name", "For a part of a form, as are the rest: the name of its field."},
                         {"http.multipart.filename", "The name of the file that it holds, made safe."},
                         {"http.multipart.content.type", "Its `Content-Type`."},
                         {"http.multipart.size", "Its bytes."},
                         {"http.multipart.fragments.sequence.number", "Its place in the form, from 1."},
                         {"http.multipart.fragments.total.number", "How many parts the form has."},
                         {"http.headers.multipart.<name>", "Each of its headers, named in lower case."}});
  return own;
}

BodyRules read_form_rules(const Setup& setup) { return {setup.size(buffer_size), setup.size(max_size)}; }

}  // namespace sluice::http_module
