#include <iterator>
#include <limits>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/request_parser.hpp>

namespace sluice::http {
namespace {

namespace beast = boost::beast;
using View = beast::string_view;
using Code = beast::error_code;

class Answering final : public BodyReceiver {
 public:
  explicit Answering(Response response) : response_(std::move(response)) {}
  void write(std::string_view /*bytes*/) override {}
  void finish(std::shared_ptr<Reply> reply) override { reply->send(std::move(response_)); }

 private:
  Response response_;
};

/// Formatting it for each response would cost more than the rest of the head.
const std::string& current_date() {
  thread_local TimePoint formatted;
  thread_local std::string text;
  const TimePoint now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  if (std::exchange(formatted, now) != now) text = date_text(now);
  return text;
}

void split_target(std::string_view target, Request& request) {
  if (const std::size_t mark = target.find('?'); mark != std::string_view::npos) {
    request.query = target.substr(mark + 1);
    target = target.substr(0, mark);
  }
  // A request may name its whole URL.
  if (const std::size_t host = target.find("://"); !target.starts_with('/') && host != std::string_view::npos) {
    const std::size_t path = target.find('/', host + 3);
    target = path == std::string_view::npos ? "/" : target.substr(path);
  }
  request.path = target;
}

}  // namespace

class RequestParser::Beast final : public beast::http::basic_parser<true> {
 public:
  Beast() {
    // Beast counts a head anew at each call, so read_head() keeps the limit.
    header_limit(std::numeric_limits<std::uint32_t>::max());
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  /// Returns how much it took.
  std::size_t take(std::string_view input) {
    Code code;
    const std::size_t taken = put(boost::asio::const_buffer(input.data(), input.size()), code);
    if (code && code != beast::http::error::need_more) {
      throw RequestError(400, fmt::format("the request is malformed: {}", code.message()));
    }
    return taken;
  }

  Request request;
  std::string_view piece;  ///< of the body, from the last take()
  std::size_t head_bytes = 0;

 private:
  void on_request_impl(beast::http::verb /*verb*/, View method, View target, int version, Code& /*code*/) override {
    request.method = method;
    request.minor_version = version % 10;
    request.headers.reserve(8);
    split_target(target, request);
  }
  void on_field_impl(beast::http::field /*field*/, View name, View value, Code& /*code*/) override {
    if (!is_header_done()) request.headers.push_back({name, value});
  }
  std::size_t on_body_impl(View bytes, Code& /*code*/) override { return (piece = bytes).size(); }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, View bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }
  void on_response_impl(int /*status*/, View /*reason*/, int /*version*/, Code& /*code*/) override {}
  void on_header_impl(Code& /*code*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Code& /*code*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, View /*extensions*/, Code& /*code*/) override {}
  void on_finish_impl(Code& /*code*/) override {}
};

struct RequestParser::State {
  std::size_t max_head_bytes;
  std::optional<Beast> parser;
};

RequestParser::RequestParser(std::size_t max_head_bytes) : state_(std::make_unique<State>()) {
  state_->max_head_bytes = max_head_bytes;
  reset();
}

RequestParser::~RequestParser() = default;

void RequestParser::reset() { state_->parser.emplace(); }
bool RequestParser::has_head() const { return state_->parser->is_header_done(); }
bool RequestParser::is_done() const { return state_->parser->is_done(); }
bool RequestParser::keeps_alive() const { return is_done() && state_->parser->keep_alive(); }

std::optional<Request> RequestParser::read_head(std::string_view& input) {
  Beast& parser = *state_->parser;
  // Some clients end a body with a line break that they do not count.
  if (!parser.got_some() && input.starts_with("\r\n")) input.remove_prefix(2);
  if (input.empty()) return std::nullopt;

  const std::size_t allowed = state_->max_head_bytes - parser.head_bytes;
  const std::size_t taken = parser.take(input.substr(0, allowed));
  if (!has_head() && input.size() >= allowed) {
    throw RequestError(
        431, fmt::format("the head of a request may take at most {}", to_text(ByteSize{state_->max_head_bytes})));
  }
  parser.head_bytes += taken;
  input.remove_prefix(taken);
  if (!has_head()) return std::nullopt;

  // Beast would take such a request to have no body, and its body for the next request.
  const std::string* coding = find_header(parser.request.headers, "Transfer-Encoding");
  if (coding != nullptr && !(parser.chunked() && equals_ignoring_case(*coding, "chunked"))) {
    reset();
    throw RequestError(501, "the only Transfer-Encoding is chunked");
  }
  if (const auto length = parser.content_length()) parser.request.length = *length;
  return std::move(parser.request);
}

void RequestParser::read_body(std::string_view& input, BodyReceiver* receiver) {
  Beast& parser = *state_->parser;
  while (!input.empty() && !is_done()) {
    const std::size_t taken = parser.take(input);
    input.remove_prefix(taken);
    const std::string_view piece = std::exchange(parser.piece, {});
    if (receiver != nullptr && !piece.empty()) receiver->write(piece);
    if (taken > 0) continue;
    if (input.size() < state_->max_head_bytes) return;
    throw RequestError(431, "a chunk's size line or the trailer is too long");
  }
}

bool has_body(int status) { return status != 204 && status != 304; }

std::string response_head(const Response& response, bool keeps_alive) {
  const auto status = beast::http::int_to_status(static_cast<unsigned>(response.status));
  const std::string_view reason =
      status == beast::http::status::unknown ? View() : beast::http::obsolete_reason(status);
  std::string head = fmt::format("HTTP/1.1 {} {}\r\nConnection: {}\r\n", response.status, reason,
                                 keeps_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : response.headers) {
    if (is_framing(name) || equals_ignoring_case(name, "Connection")) continue;
    head.append(name).append(": ").append(value).append("\r\n");
  }
  if (find_header(response.headers, "Date") == nullptr) head.append("Date: ").append(current_date()).append("\r\n");
  if (has_body(response.status)) {
    fmt::format_to(std::back_inserter(head), "Content-Length: {}\r\n", response.text.size() + response.content.size());
  }
  return head.append("\r\n");
}

Response Response::plain_text(int status, std::string_view message) {
  Response response{status, {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}}};
  if (status == 503) response.headers.push_back({"Retry-After", "1"});
  response.text = fmt::format("{}\n", message);
  return response;
}

RequestError RequestError::method_not_allowed(const std::string& allowed) {
  return {405, "this method is not allowed here; use one of: " + allowed, {{"Allow", allowed}}};
}

Response RequestError::response() const {
  Response response = Response::plain_text(status_, what());
  response.headers.insert(response.headers.end(), headers_.begin(), headers_.end());
  return response;
}

std::unique_ptr<BodyReceiver> respond_with(Response response) {
  return std::make_unique<Answering>(std::move(response));
}

}  // namespace sluice::http
