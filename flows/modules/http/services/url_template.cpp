#include <algorithm>

#include <sluice/flows/modules/http/services/url_template.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

/// Gives the expression a value that urlEncode() changes in a known way.
bool encodes_itself(const Expression& piece) {
  const std::vector<std::string> names = piece.needed_attributes();
  std::vector<Variable> variables;
  variables.reserve(names.size());
  for (const std::string& name : names) variables.push_back({name, "1/1"});
  Scope scope;
  scope.variables = variables;
  try {
    return piece.text(scope).find("1%2F1") != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

bool is_past_server(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  return scheme_end != std::string_view::npos && url.find_first_of("/?#", scheme_end + 3) != std::string_view::npos;
}

/// All but the unreserved characters of RFC 3986 are encoded.
void append_encoded(std::string_view text, std::string& url) {
  for (const char c : text) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                          std::string_view("-._~").find(c) != std::string_view::npos;
    url += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
}

std::string url_decoded(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return http::percent_decoded(text);
}

/// Whether the segment of the path that holds this position is `.` or `..`.
bool is_in_dot_segment(std::string_view url, std::size_t position) {
  const std::string_view path = url.substr(0, url.find_first_of("?#"));
  if (position > path.size()) return false;
  const std::size_t start = path.rfind('/', position - 1) + 1;
  const std::string_view segment = path.substr(start, path.find('/', start) - start);
  return segment == "." || segment == "..";
}

}  // namespace

UrlTemplate::UrlTemplate(const Expression& source) {
  for (const Expression& piece : source.pieces())
    pieces_.push_back({piece, !piece.constant() && encodes_itself(piece)});
}

UrlTemplate::Filled UrlTemplate::fill(const FlowFile& flowfile, std::span<const Variable> coordinates) const {
  Scope scope(flowfile);
  scope.variables = coordinates;
  Filled filled;
  std::vector<std::size_t> value_starts;
  for (const auto& [expression, is_encoded] : pieces_) {
    const std::string text = expression.text(scope);
    if (expression.constant()) {
      filled.url += text;
    } else if (is_past_server(filled.url)) {
      value_starts.push_back(filled.url.size());
      append_encoded(is_encoded ? url_decoded(text) : text, filled.url);
    } else {
      if (text != expression.text(flowfile))
        throw Error("a looked-up value may not choose the server: in URL, put it after the / that follows the host");
      for (const std::string& name : expression.needed_attributes())
        filled.has_fixed_server = filled.has_fixed_server && !flowfile.get(name);
      filled.url += text;
    }
  }
  for (const std::size_t start : value_starts) {
    if (is_in_dot_segment(filled.url, start)) throw Error("a value would make . or .. a segment of the URL's path");
  }
  filled.url = std::string(trim(filled.url));
  return filled;
}

}  // namespace sluice::http_module
