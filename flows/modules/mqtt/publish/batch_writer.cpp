#include <algorithm>
#include <utility>

#include <sluice/flows/modules/mqtt/client/reason_codes.hpp>
#include <sluice/flows/modules/mqtt/client/topics.hpp>
#include <sluice/flows/modules/mqtt/publish/batch_writer.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::mqtt_module {
namespace {

constexpr std::size_t closures_for_failure = 4;

/// How many messages may have been sent after the one for which the broker closed the connection.
constexpr std::uint64_t suspect_range = 512;

std::string_view qos_problem(std::string_view text) {
  return text == "0" || text == "1" || text == "2" ? "" : "it must be 0, 1 or 2";
}

std::string_view retain_problem(std::string_view text) {
  return equals_ignoring_case(text, "true") || equals_ignoring_case(text, "false") ? "" : "it must be true or false";
}

using FindProblem = std::string_view (*)(std::string_view);

Expression read_expression(Setup& setup, const char* name, FindProblem find_problem) {
  Expression expression = setup.expression(name);
  const std::optional<std::string_view> constant = expression.constant();
  if (constant && !find_problem(*constant).empty()) setup.refuse(name, std::string(find_problem(*constant)));
  return expression;
}

std::string_view evaluate(const Expression& expression, const char* name, FindProblem find_problem,
                          const FlowFile& flowfile, std::string& buffer) {
  if (const std::optional<std::string_view> constant = expression.constant()) return *constant;
  const std::string_view text = expression.text(flowfile, buffer);
  const std::string_view problem = find_problem(text);
  if (!problem.empty()) throw Error("the {} is not valid for this flowfile: {}", name, problem);
  return text;
}

}  // namespace

PublishSettings::PublishSettings(Setup& setup)
    : topic(read_expression(setup, property::topic, topic_problem)),
      qos(read_expression(setup, property::qos, qos_problem)),
      retain(read_expression(setup, property::retain, retain_problem)),
      framing(setup),
      success(setup.relationship("success")) {
  if (framing.demarcator.find_first_of("\\[") != std::string::npos) {
    setup.warn(property::demarcator,
               "it is plain text here, while NiFi reads it as a regular expression; give the characters themselves, "
               "such as a line break and not a backslash and an n");
  }
}

Envelope PublishSettings::envelope_for(const FlowFile& flowfile, std::string& topic_buffer) const {
  std::string buffer;
  return {evaluate(topic, property::topic, topic_problem, flowfile, topic_buffer),
          static_cast<std::uint8_t>(evaluate(qos, property::qos, qos_problem, flowfile, buffer).front() - '0'),
          equals_ignoring_case(evaluate(retain, property::retain, retain_problem, flowfile, buffer), "true")};
}

BatchWriter::BatchWriter(const PublishSettings& settings, Pool<Publisher>& publishers, Step& step)
    : settings_(settings),
      publishers_(publishers),
      failed_index_key_(fmt::format("{}.mqtt.publish.failed.index", step.name())),
      messages_({.reader = settings.framing.reader,
                 .writer = settings.framing.writer,
                 .limit_name = "MQTT's limit for a message"}) {}

void BatchWriter::begin(Step& step) {
  written_ = 0;
  failures_.clear();
  publisher_.reset();
  publisher_ = publishers_.borrow(step.stop_token());
  uri_ = publisher_->uri();
}

void BatchWriter::write(const FlowFile& flowfile, Step& step) {
  if (written_ == 0) first_flowfile_ = flowfile.uuid();
  position_ = {written_++, 0};
  try {
    publish_messages(flowfile, step);
  } catch (const Error& error) {
    note_failure(position_, error.what());
  } catch (const ConnectionClosed& closed) {
    blame(closed);
  }
}

void BatchWriter::publish_messages(const FlowFile& flowfile, Step& step) {
  // A flowfile that comes back after a failure goes on where it failed.
  if (const AttributeValue index = flowfile.get(failed_index_key_); index && has_several_messages()) {
    position_.message = static_cast<std::uint64_t>(std::max<std::int64_t>(parse_integer(index.text()).value_or(0), 0));
  }
  const Envelope envelope = settings_.envelope_for(flowfile, topic_buffer_);
  const bool is_suspect = written_ == 1 && suspect_.closures > 0 && suspect_.flowfile == first_flowfile_;

  messages_.open(flowfile, step, settings_.framing.demarcator);
  while (const std::optional<std::string_view> payload = messages_.next()) {
    if (messages_.count() <= position_.message) continue;
    publisher_->publish(envelope, *payload, position_, step.stop_token());
    // With one message in flight, it shows whether the connection is always closed at the same one.
    const bool is_near = position_.message <= suspect_.message && suspect_.message - position_.message <= suspect_range;
    if (is_suspect && is_near) publisher_->flush(step.stop_token());
    ++position_.message;
    note_refusals();
    if (failures_.contains(position_.flowfile)) return;
  }
}

void BatchWriter::commit(Step& step) {
  try {
    publisher_->flush(step.stop_token());
  } catch (const ConnectionClosed& closed) {
    blame(closed);
  }
  note_refusals();
  publisher_.reset();
  if (suspect_.flowfile == first_flowfile_) suspect_ = {};
}

void BatchWriter::rollback(Step& /*step*/) { publisher_.reset(); }

Relationship BatchWriter::route(FlowFile& flowfile, std::size_t index, Step& step) {
  step.set_transit_uri(uri_);
  const auto found = failures_.find(index);
  if (found == failures_.end()) {
    if (has_several_messages() && flowfile.get(failed_index_key_)) flowfile.remove(failed_index_key_);
    return settings_.success;
  }
  const auto& [message, reason] = found->second;
  if (!has_several_messages()) return step.fail(reason);
  flowfile.set(failed_index_key_, DecimalText(message).view());
  return step.fail(fmt::format("{}; {} of its messages came before that, and are published", reason, message));
}

void BatchWriter::note_failure(Publisher::Position position, std::string reason) {
  const auto [found, is_new] = failures_.try_emplace(position.flowfile);
  if (is_new || position.message < found->second.message) found->second = {position.message, std::move(reason)};
}

void BatchWriter::note_refusals() {
  for (const auto& [position, code] : std::exchange(publisher_->refusals(), {})) {
    note_failure(position, fmt::format("the broker {} refused a message: {}", uri_, describe_reason(code)));
  }
}

/// Throws Error to have the batch halved, or its only flowfile failed. Otherwise it is an outage.
void BatchWriter::blame(const ConnectionClosed& closed) {
  if (closed.code && !blames_message(*closed.code)) throw closed;
  if (closed.code || written_ > 1) throw Error(closed.what());

  const bool is_same = suspect_.flowfile == first_flowfile_ && suspect_.message == position_.message;
  suspect_ = {first_flowfile_, position_.message, is_same ? suspect_.closures + 1 : 1};
  if (suspect_.closures < closures_for_failure) throw closed;
  suspect_ = {};
  throw Error("the broker {} closed the connection {} times at the same message, which may be too large or not allowed",
              uri_, closures_for_failure);
}

}  // namespace sluice::mqtt_module
