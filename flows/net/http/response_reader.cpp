#include <functional>
#include <utility>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/net/http/redirect.hpp>
#include <sluice/flows/net/http/response_reader.hpp>

namespace sluice::http {
namespace {

constexpr ByteSize max_head = kibibytes(256);

/// Reading this much of an unwanted body is cheaper than a new connection.
constexpr std::uint64_t max_unwanted_bytes = kibibytes(256).bytes;

}  // namespace

void ResponseReader::add_header_line(std::string_view bytes) {
  head_bytes_ += bytes.size();
  if (head_bytes_ > max_head.bytes) {
    fail(fmt::format("the head of the response takes more than {}", to_text(max_head)));
  }
  const std::string_view line = trim(bytes);
  const std::size_t colon = line.find(':');
  if (line.empty()) {
    end_head();
  } else if (bytes.front() == ' ' || bytes.front() == '\t') {
    if (!result_.headers.empty()) result_.headers.back().value.append(" ").append(line);
  } else if (line.starts_with("HTTP/")) {
    begin_head(line);
  } else if (!has_head_ && colon != std::string_view::npos) {
    result_.headers.push_back({std::string(line.substr(0, colon)), std::string(trim(line.substr(colon + 1)))});
  }
}

/// An interim response or a challenge may have come before.
void ResponseReader::begin_head(std::string_view line) {
  long status = 0;
  curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
  const std::size_t space = line.find(' ', line.find(' ') + 1);
  result_ = {.status = static_cast<int>(status),
             .reason = std::string(space == std::string_view::npos ? "" : line.substr(space + 1)),
             .url = exchange_.url.without_user};
  const curl_tlssessioninfo* tls = nullptr;
  curl_easy_getinfo(easy_, CURLINFO_TLS_SSL_PTR, &tls);
  if (tls != nullptr && tls->backend == CURLSSLBACKEND_OPENSSL && tls->internals != nullptr) {
    result_.server_subject = net::peer_identity(static_cast<const ssl_st*>(tls->internals)).compact_subject;
  }
  has_head_ = false;
  decoder_.reset();
}

void ResponseReader::end_head() {
  if (std::exchange(has_head_, true)) return;
  if (exchange_.options.follows_redirects && is_redirect(result_)) {
    result_.redirect_refusal = redirect_refusal(exchange_.request, exchange_.url, result_);
  }
  wants_more_ = !is_followed(result_, exchange_.options);
  if (result_.status == 206 && find_header(exchange_.request.headers, "Range") == nullptr) {
    fail("the response is a part of the content (206), and the whole was asked for");
  }
  // libcurl would undo a compression here without noticing that it is cut short.
  const std::string* framing = find_header(result_.headers, "Transfer-Encoding");
  if (framing != nullptr && !equals_ignoring_case(*framing, "chunked") && !equals_ignoring_case(*framing, "identity")) {
    fail(fmt::format("the response has the Transfer-Encoding {}, which was not asked for", quote(*framing)));
  }
  const Coding coding = exchange_.offers_gzip() ? coding_of(result_.headers) : Coding::identity;
  is_undecodable_ = coding == Coding::other_compression && result_.status / 100 == 2;
  if (coding != Coding::gzip && coding != Coding::deflate) return;
  decoder_.emplace(coding, exchange_.options.max_expansion);
  remove_header(result_.headers, "Content-Encoding");
  remove_header(result_.headers, "Content-Length");
}

template <class Work>
void ResponseReader::decode(Work work) {
  try {
    work();
  } catch (const Error& error) {
    fail(error.what());
  }
}

void ResponseReader::pass_on(std::string_view piece) { wants_more_ = wants_more_ && reader_(result_, piece); }

void ResponseReader::add_body(std::string_view bytes) {
  if (!wants_more_) {
    unwanted_bytes_ += bytes.size();
  } else if (is_undecodable_) {
    // The reader may have no use for the body.
    pass_on({});
    if (!wants_more_) return;
    fail(
        fmt::format("the response has the Content-Encoding {}, which was not asked for; to take it as "
                    "it is, add a property Accept-Encoding",
                    quote(header_text(result_.headers, "Content-Encoding"))));
  } else if (decoder_) {
    decode([&] { decoder_->write(bytes, std::bind_front(&ResponseReader::pass_on, this)); });
  } else {
    pass_on(bytes);
  }
}

bool ResponseReader::has_given_up() const { return unwanted_bytes_ > max_unwanted_bytes; }

ResponseHead ResponseReader::finish() {
  if (!has_head_ || result_.status < 200) fail("the head of the response is cut short");
  if (decoder_ && wants_more_) decode([&] { decoder_->finish(std::bind_front(&ResponseReader::pass_on, this)); });
  return std::move(result_);
}

}  // namespace sluice::http
