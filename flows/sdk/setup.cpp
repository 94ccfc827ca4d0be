#include <algorithm>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/worker_settings.hpp>

namespace sluice {
namespace {

std::string choice_of(const PropertySpec& rules, std::string_view text) {
  Names spellings;
  for (const Choice& choice : rules.choices) {
    if (equals_ignoring_case(text, choice.value)) return choice.value;
    if (!choice.display_name.empty() && equals_ignoring_case(text, choice.display_name)) return choice.value;
    spellings.emplace_back(choice.display_name.empty() ? choice.value : choice.display_name);
  }
  throw Error("{} is not an allowed value; {}", quote(text), suggest(text, spellings));
}

std::int64_t integer_of(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number) throw Error("{} is not a whole number in plain digits", quote(text));
  return *number;
}

/// The value in its standard spelling. Throws Error if it does not suit the property.
std::string checked(const PropertySpec& rules, std::string text) {
  const auto too_small = [&](const std::string& minimum) {
    return Error("{} is too small: the least allowed is {}", quote(text), minimum);
  };
  switch (rules.type) {
    case PropertyType::boolean:
      return parse_boolean(text) ? "true" : "false";
    case PropertyType::integer:
      if (integer_of(text) < rules.minimum) throw too_small(std::to_string(rules.minimum));
      break;
    case PropertyType::size:
      if (std::cmp_less(parse_size(text).bytes, rules.minimum)) {
        throw too_small(to_text(ByteSize{static_cast<std::uint64_t>(rules.minimum)}));
      }
      break;
    case PropertyType::duration:
      if (parse_duration(text).count() < rules.minimum) throw too_small(to_text(Duration(rules.minimum)));
      break;
    case PropertyType::regex:
      static_cast<void>(Regex(text));
      break;
    case PropertyType::choice:
      return choice_of(rules, text);
    case PropertyType::text:
    case PropertyType::condition:
    case PropertyType::service:
      break;
  }
  return text;
}

/// Throws the Error for the property's first kind of service, if the service is of none of its kinds.
std::shared_ptr<Service> service_for(const PropertySpec& rules, const std::string& name, const SetupContext& context) {
  for (const std::string& kind : rules.other_services) {
    try {
      return context.find_service(name, kind);
    } catch (const Error&) {
      continue;
    }
  }
  return context.find_service(name, rules.service);
}

}  // namespace

Setup::Setup(std::shared_ptr<const Spec> spec, const Values& values, const Parameters& parameters,
             const SetupContext& context)
    : spec_(std::move(spec)),
      find_service_(context.find_service),
      workers_(context.workers),
      tasks_(context.tasks),
      has_input_(context.has_input) {
  for (const RelationshipSpec& relationship : spec_->relationships) {
    if (!relationship.conditional) relationships_.push_back(relationship.name);
  }

  const Names known = names_of(spec_->properties);
  for (const auto& [name, text] : values) {
    if (const auto rules = std::ranges::find(spec_->properties, name, &PropertySpec::name);
        rules != spec_->properties.end()) {
      add_value(*rules, {.name = name, .text = text, .given = true}, parameters);
    } else if (!spec_->dynamic_properties) {
      refuse(name, fmt::format("{} has no such property; {}", spec_->type, suggest(name, known)));
    } else if (name.find_first_not_of(" \t\r\n") == std::string::npos) {
      refuse(name, "a property needs a name");
    } else {
      const bool is_numbered = name.back() >= '0' && name.back() <= '9';  // as ExecuteStreamCommand's arguments are
      if (const auto meant = misspelling_of(name, known); meant && !is_numbered) {
        warn(name, fmt::format("this is taken as a property of your own naming; did you mean {}?", quote(*meant)));
      }
      add_value(*spec_->dynamic_properties, {.name = name, .text = text, .given = true, .dynamic = true}, parameters);
    }
  }

  for (const PropertySpec& rules : spec_->properties) {
    if (given(rules.name)) continue;
    if (rules.default_value) {
      add_value(rules, {.name = rules.name, .text = *rules.default_value}, parameters);
    } else if (rules.required) {
      refuse(rules.name, "it is required, and not set");
    }
  }
  find_services(context);
}

void Setup::find_services(const SetupContext& context) {
  const auto find_one = [&](const PropertySpec& rules, const std::string& name) {
    if (rules.type != PropertyType::service || !has(name)) return;
    Value& value = values_[index_.at(name)];
    try {
      if (!context.find_service) throw Error("there is no service {}", quote(value.text));
      value.service = service_for(rules, value.text, context);
      lacks_service_ = lacks_service_ || !value.service;
    } catch (const Error& error) {
      refuse(name, error.what());
    }
  };
  for (const PropertySpec& rules : spec_->properties) find_one(rules, rules.name);
  for (const std::string& name : dynamic_names()) find_one(*spec_->dynamic_properties, name);
}

void Setup::add_value(const PropertySpec& rules, Value value, const Parameters& parameters) {
  try {
    std::optional<std::string> known;
    bool may_be_empty = rules.may_be_empty;
    if (rules.is_verbatim) {
      known = value.text;
      parameters_ = parameters;
    } else if (rules.expressions == Expressions::none) {
      known = substitute_parameters(value.text, parameters);
    } else {
      value.expression = Expression::compile(value.text, parameters);
      if (!value.expression.constant() && value.text.find("#{") != std::string::npos) parameters_ = parameters;
      if (const auto constant = value.expression.constant()) {
        known = *constant;
      } else if (rules.expressions == Expressions::environment) {
        // Free text needs no check, and evaluating it now would use up the first value of a counter.
        value.deferred = rules.type == PropertyType::text && !rules.required;
        if (!value.deferred) known = value.expression.text({});
        may_be_empty = may_be_empty || (rules.type == PropertyType::regex && !rules.required);
      }
    }

    if (rules.type == PropertyType::condition && !value.expression.is_condition()) {
      throw Error("{} is not a condition: write one expression that gives true or false, such as ${{size:gt(10)}}",
                  quote(value.text));
    }
    if (known && known->empty() && !may_be_empty) {
      throw Error(value.text.empty() ? "it must not be empty" : quote(value.text) + " is empty, which it must not be");
    }
    if (known) {
      value.text = known->empty() ? "" : checked(rules, *known);
      if (value.expression.constant() && value.text != *known) value.expression = Expression::compile(value.text);
    }
  } catch (const Error& error) {
    refuse(value.name, rules.is_secret ? "it is empty or not valid, or it names an unknown parameter" : error.what());
  }
  index_.emplace(value.name, values_.size());
  values_.push_back(std::move(value));
}

template <class Make>
auto Setup::make(const Make& construct) {
  decltype(construct(*this)) made;
  try {
    if (!has_errors() && !lacks_service_) made = construct(*this);
  } catch (const Exception& error) {
    refuse("", error.what());
  }
  find_service_ = nullptr;
  if (has_errors() || lacks_service_) made.reset();
  return made;
}

std::unique_ptr<Processor> Setup::create() { return make(spec_->create); }
std::shared_ptr<Service> Setup::create_service() { return make(spec_->create_service); }

const Setup::Value* Setup::find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &values_[found->second];
}

bool Setup::has_errors() const { return std::ranges::any_of(problems_, &PropertyProblem::is_error); }

bool Setup::has(std::string_view name) const { return find(name) != nullptr; }

bool Setup::given(std::string_view name) const { return has(name) && find(name)->given; }

std::string Setup::text(std::string_view name) const {
  const Value* value = find(name);
  if (value == nullptr) return {};
  return value->deferred ? value->expression.text({}) : value->text;
}

Expression Setup::expression(std::string_view name) const { return has(name) ? find(name)->expression : Expression(); }

bool Setup::boolean(std::string_view name) const { return text(name) == "true"; }

std::int64_t Setup::integer(std::string_view name) const { return integer_of(text(name)); }

ByteSize Setup::size(std::string_view name) const { return parse_size(text(name)); }

Duration Setup::duration(std::string_view name) const { return parse_duration(text(name)); }

Regex Setup::regex(std::string_view name) const { return Regex(text(name)); }

std::shared_ptr<Service> Setup::use_service(std::string_view name) {
  if (const auto used = used_services_.find(name); used != used_services_.end()) return used->second;
  if (!find_service_) return nullptr;
  std::shared_ptr<Service> service;
  try {
    service = find_service_(name, {});
  } catch (const Error&) {
    return nullptr;
  }
  lacks_service_ = lacks_service_ || !service;
  return used_services_.emplace(name, std::move(service)).first->second;
}

std::string Setup::remember(std::string_view key, const std::function<std::string()>& find_out) {
  if (const auto known = remembered_.find(key); known != remembered_.end()) return known->second;
  return remembered_.emplace(key, find_out()).first->second;
}

std::shared_ptr<const WorkerSettings> Setup::workers() {
  if (!workers_) workers_ = std::make_shared<const WorkerSettings>();
  remember("worker settings", [&] { return workers_->fingerprint(); });
  return workers_;
}

std::vector<std::string> Setup::dynamic_names() const {
  std::vector<std::string> names;
  for (const Value& value : values_) {
    if (value.dynamic) names.push_back(value.name);
  }
  return names;
}

Relationship Setup::relationship(std::string_view name) {
  const auto index = static_cast<std::uint32_t>(std::ranges::find(relationships_, name) - relationships_.begin());
  if (index == relationships_.size()) relationships_.emplace_back(name);
  return {index};
}

void Setup::refuse(std::string_view property, std::string message) {
  problems_.push_back({std::string(property), std::move(message), true});
}

void Setup::warn(std::string_view property, std::string message) {
  // create() runs again on copies, and the constructor then says the same again.
  const PropertyProblem warning{std::string(property), std::move(message), false};
  if (std::ranges::find(problems_, warning) == problems_.end()) problems_.push_back(warning);
}

}  // namespace sluice
