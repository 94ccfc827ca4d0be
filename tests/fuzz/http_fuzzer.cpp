// The first byte says whether the rest is what a client sends to a listener, the body of a form or of a flowfile
// package, or a response as libcurl hands it over. No socket is opened.

#include <array>
#include <optional>

#include <sluice/flows/modules/http/posted_parts.hpp>
#include <sluice/flows/modules/http/request_attributes.hpp>
#include <sluice/flows/net/http/redirect.hpp>
#include <sluice/flows/net/http/request_parser.hpp>
#include <sluice/flows/net/http/response_reader.hpp>

#include "tests/fuzz/fuzz_target.hpp"

namespace sluice::fuzzing {
namespace {

using namespace std::string_literals;

enum Message : std::uint8_t { requests, requests_in_pieces, form, package, response, message_count };

constexpr auto form_type = "multipart/form-data; boundary=b";

struct BodyCollector final : http::BodyReceiver {
  void write(std::string_view bytes) override { body += bytes; }
  void finish(std::shared_ptr<http::Reply> /*reply*/) override {}

  std::string body;
};

void use_request(http::Request request, const std::string& body) {
  request.peer = std::make_shared<http::Peer>();
  http_module::resolved_path(request);
  http_module::request_attributes(request, content_of(body), 80, "UTF-8", {"a", "b"});
  if (const http::Coding coding = http::coding_of(request.headers);
      coding == http::Coding::gzip || coding == http::Coding::deflate) {
    http::BodyDecoder decoder(coding, 200);
    decoder.write(body, [](std::string_view) {});
    decoder.finish([](std::string_view) {});
  }
  http_module::posted_parts(request, content_of(body));
}

/// Gives the parser `piece_bytes` more whenever it stops, as a connection does.
void read_requests(std::string_view input, std::size_t piece_bytes) {
  http::RequestParser parser(1024);
  std::optional<http::Request> request;
  BodyCollector collector;
  std::string_view pending = input.substr(0, 0);
  while (true) {
    if (!request) request = parser.read_head(pending);
    if (request && !parser.is_done()) parser.read_body(pending, &collector);
    if (request && parser.is_done()) {
      use_request(*std::exchange(request, std::nullopt), std::exchange(collector.body, {}));
      parser.reset();
      continue;
    }
    if (input.empty()) return;
    const std::size_t count = std::min(piece_bytes, input.size());
    pending = {input.data() - pending.size(), pending.size() + count};
    input.remove_prefix(count);
  }
}

void read_response(std::string_view input) {
  static const http::CurlHandles handles;
  static const http::ClientOptions options;
  static const http::Url url("http://127.0.0.1/a/b");
  http::ClientRequest call{.url = url.text};
  const http::SingleRequest request{options, call, url, true, nullptr};
  http::ResponseHead head;
  const http::Client::Reader take_body = [&](const http::ResponseHead& result, std::string_view) {
    head = result;
    return true;
  };
  http::ResponseReader reader(handles.easy.get(), request, take_body);
  for (std::string_view line = "first"; line.size() > 1;) {
    line = take_line(input);
    reader.add_header_line(std::string(line) + '\n');
  }
  reader.add_body(input.substr(0, input.size() / 2));
  reader.add_body(input.substr(input.size() / 2));

  http::join_repeated_headers(head.headers);
  http::header_parameter(http::header_text(head.headers, "Content-Type"), "charset");
  http::retry_after(head.headers, TimePoint());
  // libcurl parses the status, and has seen none.
  head.status = 302;
  if (http::is_redirect(head) && http::redirect_refusal(call, url, head).empty()) {
    http::follow_redirect(call, url, head);
  }
}

std::string gzipped(std::string text) {
  const http::Pull pull = http::gzipped([&](std::span<char> buffer) {
    const std::size_t count = text.copy(buffer.data(), buffer.size());
    text.erase(0, count);
    return count;
  });
  std::string bytes;
  std::array<char, 256> buffer{};
  while (const std::size_t count = pull(buffer)) bytes.append(buffer.data(), count);
  return bytes;
}

std::string post(const std::string& headers, const std::string& body) {
  return fmt::format("POST /p HTTP/1.1\r\nHost: h\r\n{}\r\nContent-Length: {}\r\n\r\n{}", headers, body.size(), body);
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string parts =
      "--b\r\nContent-Disposition: form-data; name=\"a\"; filename=\"x\\\".txt\"; filename*=UTF-8''%41\r\n"
      "Content-Type: text/plain\r\n\r\none\r\n--b\r\nContent-Disposition: form-data; name=b\r\n\r\n\r\n--b--\r\n";
  std::vector<std::string> all{
      with_choice(form, parts), with_choice(package, "NiFiFF3\0\1\0\1k\0\1v\0\0\0\0\0\0\0\2hi"s),
      with_choice(response, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nRetry-After: 12\r\n\r\n" + gzipped("hello")),
      with_choice(response,
                  "HTTP/1.1 302 Found\r\nLocation: ../c?d\r\nContent-Type: text/plain;\r\n charset=\"UTF-8\"\r\n"
                  "Retry-After: Sun, 06 Nov 1994 08:49:37 GMT\r\nTransfer-Encoding: chunked\r\n\r\nbody")};
  for (
      const std::string& text :
      {"GET /a/../%41?a=1&b=%C3%A9+c HTTP/1.1\r\nHost: h\r\nCookie: k=v; l=\"w\"\r\n\r\nGET http://h/ HTTP/1.0\r\n\r\n"s,
       "PUT / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nhi\r\n0\r\nT: v\r\n\r\n"s,
       post("Content-Type: application/x-www-form-urlencoded; charset=ISO-8859-1", "a=%E9&b"),
       post("Content-Type: "s + form_type, parts), post("Content-Encoding: gzip", gzipped("hello"))}) {
    all.push_back(with_choice(requests, text));
    all.push_back(with_choice(requests_in_pieces, text));
  }
  return all;
}

void run(std::string_view input) {
  const std::size_t message = take_choice(input, message_count);
  if (message == response) return read_response(input);
  if (message < form) return read_requests(input, message == requests ? input.size() : 7);
  const http::Header type{"Content-Type", message == form ? form_type : "application/flowfile-v3"};
  http_module::posted_parts({.method = "POST", .path = "/", .headers = {type}}, content_of(input));
}

}  // namespace sluice::fuzzing
