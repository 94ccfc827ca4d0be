#pragma once

// The receiving half of one request of the HTTP client. transfer.cpp feeds it from libcurl's callbacks.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/flows/net/http/transfer.hpp>

namespace sluice::http {

/// Makes a ResponseHead of the header lines that libcurl delivers, and passes the body on, decompressed. Its methods
/// throw CallError if the response is damaged or is only a part, and also whatever the reader throws.
class ResponseReader {
 public:
  /// All must outlive it.
  ResponseReader(CURL* easy, const SingleRequest& exchange, const Client::Reader& reader)
      : easy_(easy), exchange_(exchange), reader_(reader) {}

  void add_header_line(std::string_view bytes);
  void add_body(std::string_view bytes);

  /// Whether so much has come of a body that no one wants that the transfer should be broken off.
  bool has_given_up() const;

  ResponseHead finish();

 private:
  [[noreturn]] void fail(std::string_view reason) const { exchange_.fail(CallError::Kind::other, reason); }
  void begin_head(std::string_view line);
  void end_head();
  void pass_on(std::string_view piece);
  template <class Work>
  void decode(Work work);

  CURL* easy_;
  const SingleRequest& exchange_;
  const Client::Reader& reader_;
  ResponseHead result_;
  std::size_t head_bytes_ = 0;
  bool has_head_ = false;
  std::optional<BodyDecoder> decoder_;
  bool is_undecodable_ = false;
  bool wants_more_ = true;
  std::uint64_t unwanted_bytes_ = 0;
};

}  // namespace sluice::http
