#pragma once

// Caches compiled Avro schemas, so that the Avro reader and writer do not compile one for each flowfile.

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/avro.hpp>
#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::records_module {

/// Each service has its own. Safe to use from several threads.
class LayoutCache {
 public:
  struct Entry {
    Entry(std::string_view stated, bool is_portable)
        : text(is_portable ? formats::avro::portable_schema(stated) : std::string(stated)), layout(text) {}
    std::string text;
    formats::avro::Layout layout;
  };

  /// `Cache Size`, or another property that only tunes NiFi's memory.
  static PropertySpec tuning_property(const char* name, const char* preset) {
    return {.name = name,
            .summary = "Has no effect: Sluice bounds this itself.",
            .type = PropertyType::integer,
            .default_value = preset,
            .expressions = Expressions::environment,
            .minimum = 0};
  }

  static void warn_if_tuned(Setup& setup, const PropertySpec& property) {
    if (setup.text(property.name) != property.default_value) setup.warn(property.name, "it has no effect");
  }

  explicit LayoutCache(bool is_portable) : is_portable_(is_portable) {}

  /// Throws Error.
  std::shared_ptr<const Entry> get(std::string_view text) const { return cache_.get(text, is_portable_).entry; }

  /// The same, but it neither prints nor compares the text of a schema that it has seen lately.
  std::shared_ptr<const Entry> get(const records::SchemaPtr& schema) const {
    const std::scoped_lock lock(mutex_);
    const auto* const known = std::ranges::find(recent_, schema, &Recent::schema);
    if (known != recent_.end()) return known->entry;
    return (recent_[next_recent_++ % recent_.size()] = {schema, get(to_avro_text(*schema))}).entry;
  }

 private:
  struct Recent {
    records::SchemaPtr schema;
    std::shared_ptr<const Entry> entry;
  };

  struct Shared {
    Shared(std::string_view text, bool is_portable) : entry(std::make_shared<Entry>(text, is_portable)) {}
    std::shared_ptr<const Entry> entry;
  };

  bool is_portable_;
  CompileCache<Shared> cache_;
  mutable std::mutex mutex_;
  mutable std::array<Recent, 16> recent_;
  mutable std::size_t next_recent_ = 0;
};

}  // namespace sluice::records_module
