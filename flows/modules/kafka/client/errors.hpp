#pragma once

// What librdkafka's error codes mean to the engine, and the exceptions for them.

#include <memory>
#include <string>
#include <string_view>

#include <librdkafka/rdkafka.h>

#include <sluice/flows/sdk/errors.hpp>

namespace sluice::kafka_module {

enum class Severity {
  /// No message is to blame, and the client recovers by itself: a broker is down, or a permission is missing.
  outage,
  /// The message, or the topic or partition that it names, is at fault, and would be refused again.
  refusal,
  /// The client is of no further use, as after another producer has fenced it. Make a new one.
  fatal,
};

Severity severity_of(rd_kafka_resp_err_t code);

/// librdkafka's words for the code, or `detail` if there is any, and what to do about it where that is known.
std::string describe(rd_kafka_resp_err_t code, std::string_view detail = {});

/// Why SASL SCRAM may fail with the librdkafka that is loaded, or the empty text if it works with every broker.
std::string scram_defect();

/// Thrown for Severity::refusal.
class Refusal : public Error {
 public:
  Refusal(const std::string& message, rd_kafka_resp_err_t code) : Error(message), code_(code) {}

  rd_kafka_resp_err_t code() const { return code_; }

 private:
  rd_kafka_resp_err_t code_;
};

/// Thrown for the other two.
class ClientOutage : public Outage {
 public:
  ClientOutage(const std::string& message, rd_kafka_resp_err_t code, bool is_fatal)
      : Outage(message), code_(code), is_fatal_(is_fatal) {}

  rd_kafka_resp_err_t code() const { return code_; }
  bool is_fatal() const { return is_fatal_; }

 private:
  rd_kafka_resp_err_t code_;
  bool is_fatal_;
};

struct ErrorDeleter {
  void operator()(rd_kafka_error_t* error) const { rd_kafka_error_destroy(error); }
};

/// What the transactional and the incremental calls return. Null is success.
using ErrorHandle = std::unique_ptr<rd_kafka_error_t, ErrorDeleter>;

}  // namespace sluice::kafka_module
