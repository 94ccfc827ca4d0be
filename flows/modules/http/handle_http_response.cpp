#include <condition_variable>
#include <mutex>

#include <sluice/flows/modules/http/header_rules.hpp>
#include <sluice/flows/modules/http/services/context_map.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

constexpr auto status_code = "HTTP Status Code";
constexpr auto attribute_pattern = "Attributes to add to the HTTP Response (Regex)";

int status_of(std::string_view text) {
  const std::int64_t status = parse_integer(text).value_or(0);
  if (status < 200 || status > 599) throw Error("the status must be from 200 to 599, and not {}", quote(text));
  return static_cast<int>(status);
}

/// Returns whether all of the response went out.
bool deliver(http::Reply& reply, http::Response response, const std::stop_token& stop) {
  struct SendResult {
    std::mutex mutex;
    std::condition_variable_any given;
    std::optional<bool> is_sent;
  };
  const auto send_result = std::make_shared<SendResult>();
  response.on_sent = [send_result](bool is_sent) {
    const std::lock_guard lock(send_result->mutex);
    send_result->is_sent = is_sent;
    send_result->given.notify_one();
  };
  reply.send(std::move(response));
  std::unique_lock lock(send_result->mutex);
  if (!send_result->given.wait(lock, stop, [&] { return send_result->is_sent.has_value(); })) throw Stopped();
  return *send_result->is_sent;
}

class HandleHttpResponse final : public Sink {
 public:
  explicit HandleHttpResponse(Setup& setup)
      : status_(setup.expression(status_code)),
        contexts_(setup.service<ContextMap>("HTTP Context Map")),
        headers_(setup, attribute_pattern),
        success_(setup.relationship("success")) {
    try {
      if (const auto constant = status_.constant()) status_of(*constant);
    } catch (const Error& error) {
      setup.refuse(status_code, error.what());
    }
  }

  std::string_view node_attribute() const override { return ContextMap::node_attribute; }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const AttributeValue identifier = flowfile.get(ContextMap::attribute);
    if (!identifier) return step.fail("it has no attribute http.context.identifier, which HandleHttpRequest writes");

    // If this fails the request still waits, so that the flow can answer with an error.
    http::Response response;
    try {
      response = {
          .status = status_of(status_.text(flowfile)), .headers = headers(flowfile), .content = flowfile.content()};
    } catch (const Error& error) {
      return step.fail(error.what());
    }

    const std::shared_ptr<http::Reply> reply = contexts_->take(identifier.text());
    if (!reply) return step.fail("its request has been answered, has expired, or came before a restart");
    if (!deliver(*reply, std::move(response), step.stop_token()))
      return step.fail("the client did not take the response");
    step.set_transit_uri(flowfile.get(ContextMap::url_attribute).text());
    return success_;
  }

 private:
  http::Headers headers(const FlowFile& flowfile) const {
    http::Headers headers;
    for (const http::Headers& some : {headers_.named(flowfile), headers_.matching(flowfile)}) {
      for (const http::Header& header : some) {
        if (header.value.empty()) continue;
        http::check_header(header);
        http::remove_header(headers, header.name);
        headers.push_back(header);
      }
    }
    return headers;
  }

  Expression status_;
  std::shared_ptr<ContextMap> contexts_;
  HeaderRules headers_;
  Relationship success_;
};

}  // namespace

Spec handle_http_response_spec() {
  return {
      .type = "HandleHttpResponse",
      .summary = "Answers a request that HandleHttpRequest took, with the flowfile's content as the body.",
      .details =
          "It answers only after all that led to the flowfile is on the disk. A task waits until the client has taken "
          "the body, so give it more `tasks` for large ones.",
      .properties =
          {{.name = status_code, .summary = "From 200 to 599.", .required = true, .expressions = Expressions::flowfile},
           {.name = "HTTP Context Map",
            .summary = "The one that HandleHttpRequest uses.",
            .type = PropertyType::service,
            .required = true,
            .service = ContextMap::kind},
           {attribute_pattern, "Attributes whose whole name matches become headers.", PropertyType::regex}},
      .dynamic_properties = HeaderRules::property("Its value. An empty one is left out."),
      .relationships = {{"success", "Flowfiles that were sent."},
                        {"failure",
                         "Those whose request or client is gone, or whose status or headers are not valid."}},
      .example = R"({"HTTP Status Code": 200, "HTTP Context Map": "requests", "Content-Type": "${mime.type}"})",
      .create = construct<HandleHttpResponse>,
      .nifi = {.new_keys = {{"Attributes for HTTP Response", "Attributes to add to the HTTP Response (Regex)"}}},
  };
}

}  // namespace sluice::http_module
