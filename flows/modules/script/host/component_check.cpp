// The part of Component that has a worker check it.

#include <algorithm>
#include <utility>

#include <sluice/flows/modules/script/host/component.hpp>
#include <sluice/flows/modules/script/host/script_files.hpp>
#include <sluice/flows/modules/script/types/description.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::script_module {
namespace {

using json::Value;

/// A check holds up a start or a reload, and cannot be stopped.
constexpr Duration check_limit = std::chrono::minutes(1);

/// A reply to `check` with one problem.
Value reply_with(std::string message, bool is_warning) {
  json::Object problem;
  problem["message"] = Value::string(std::move(message));
  problem["warning"] = Value::boolean(is_warning);
  json::Object reply;
  reply["problems"] = Value(json::Array{Value(std::move(problem))});
  return Value(std::move(reply));
}

Value unchecked(std::string_view reason) {
  return reply_with(fmt::format("its code is not checked: {}", reason), true);
}

std::string text_of(const Value* value) {
  return value != nullptr && value->is_string() ? std::string(value->text()) : "";
}

}  // namespace

Value Component::ask_worker_to_check(std::string_view type) const {
  if (const auto reason = worker_.why_unavailable()) return unchecked(*reason);
  const Duration patience = worker_.patience();
  Value request = open_request(type, 0);
  (*request.object())["op"] = Value::string("check");
  for (bool is_first = true;; is_first = false) {
    try {
      // The shared JVM may end on account of other code, which one of its own does not.
      Channel channel(worker_, is_first ? Sharing::shared : Sharing::alone, {});
      return channel.request(request, {}, {}, {}, std::min(patience, check_limit)).body;
    } catch (const WorkerEnded& ended) {
      const bool is_silent = ended.cause() == WorkerEnded::Cause::silent;
      if (is_silent && patience > check_limit)
        return unchecked(fmt::format("it takes over {} to load", to_text(check_limit)));
      if (is_silent || !is_first || worker_.kind() == WorkerKind::python) return reply_with(ended.what(), false);
    } catch (const Outage& outage) {
      return unchecked(outage.what());
    } catch (const Error& error) {
      return reply_with(error.what(), false);
    }
  }
}

Value Component::check(Setup& setup) const {
  if (is_refused_) return {};
  const Value reply =
      json::parse(setup.remember("check", [&] { return json::serialize(ask_worker_to_check(setup.spec().type)); }));
  if (const Value* problems = reply.find("problems")) {
    problems->each([&](const Value& problem) {
      std::string message = text_of(problem.find("message"));
      std::string property = property_of(setup.spec(), text_of(problem.find("property")));
      if (property.empty() ? message.starts_with("line ") : property == body_property_) property = script_property_;
      const Value* warning = problem.find("warning");
      if (warning != nullptr && warning->is_true()) {
        setup.warn(property, std::move(message));
      } else {
        setup.refuse(property, std::move(message));
      }
    });
  }
  if (const Value* files = reply.find("files")) {
    files->each([&](const Value& file) { version_of_files(setup, text_of(&file)); });
  }
  const Value* type = reply.find("type");
  return type != nullptr ? *type : Value();
}

}  // namespace sluice::script_module
