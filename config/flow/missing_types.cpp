#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <sluice/config/flow/missing_types.hpp>
#include <sluice/config/flow/nifi_type_names.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::config {
namespace {

constexpr std::string_view nifi_package = "org.apache.nifi.";

struct Alternative {
  std::string_view types;  ///< separated by spaces
  std::string_view advice;
};

constexpr auto alternatives = std::to_array<Alternative>({
    {"Base64EncodeContent", "use EncodeContent"},
    {"ConvertAvroSchema ConvertAvroToJSON ConvertCSVToAvro ConvertJSONToAvro",
     "use ConvertRecord, with a reader and a writer for the two formats"},
    {"CryptographicHashAttribute HashAttribute", "use UpdateAttribute with ${name:hash('SHA-256')}"},
    {"DatabaseRecordSink", "use PutDatabaseRecord in the place of the processor that names it"},
    {"DeleteFile", "use FetchFile with the Completion Strategy Delete File"},
    {"DistributedMapCacheClientService DistributedMapCacheServer MapCacheClientService MapCacheServer",
     "it is not needed, as the cache is built in: remove it, and give any name in Distributed Cache Service (but "
     "scripts and processors from a NAR cannot use that cache)"},
    {"EvaluateXQuery", "use EvaluateXPath where an XPath will do"},
    {"JSLTTransformJSON", "use JoltTransformRecord or JoltTransformJSON"},
    {"GetHTTP PostHTTP", "use InvokeHTTP"},
    {"HashContent", "use CryptographicHashContent"},
    {"ModifyCompression", "use CompressContent"},
    {"PostSlack PublishSlack PutSlack", "post to a Slack webhook with InvokeHTTP"},
    {"PutElasticsearchHttp PutElasticsearchHttpRecord PutElasticsearchJson PutElasticsearchRecord",
     "post to Elasticsearch's REST API with InvokeHTTP"},
    {"PutEmail", "run a mail program such as sendmail with ExecuteStreamCommand"},
    {remote_group_type, "send with InvokeHTTP to a ListenHTTP or, within one cluster, balance a connection"},
    {"SplitAvro", "use SplitRecord with an AvroReader"},
    {"VolatileSchemaCache", "it is not needed, as readers and writers keep their schemas: remove it"},
});

std::string_view last_part(std::string_view class_name) { return class_name.substr(class_name.rfind('.') + 1); }

std::string_view advice_for(std::string_view type) {
  const auto found = std::ranges::find_if(alternatives, [&](const Alternative& row) {
    return fmt::format(" {} ", row.types).find(fmt::format(" {} ", type)) != std::string::npos;
  });
  return found != alternatives.end() ? found->advice : "replace it, or supply it in a plugin";
}

/// How users bring a type of their own, and what went wrong with the files that they gave.
std::string worker_advice(const Catalog& catalog) {
  constexpr std::size_t most_shown = 3;
  const std::vector<std::string>& problems = catalog.worker_problems();
  std::string text = "To run a NiFi 2 component's own code, give --nar PATH or --python-processors PATH";
  if (catalog.has_worker_types()) text = "It is not among the types from --nar, --python-processors or the settings";
  for (std::size_t index = 0; index < std::min(problems.size(), most_shown); ++index) text += "; " + problems[index];
  return text;
}

}  // namespace

std::optional<Succession> find_successor(std::string_view type, const Catalog& catalog) {
  for (const auto& [name, spec] : catalog.specs()) {
    const auto found = std::ranges::find(spec->nifi.predecessors, type, &NifiPredecessor::type);
    if (found != spec->nifi.predecessors.end()) return Succession{&*found, spec.get()};
  }
  return std::nullopt;
}

std::string type_of_class(std::string_view class_name, const Catalog& catalog) {
  if (find_successor(class_name, catalog)) return std::string(class_name);
  const std::string_view name = last_part(class_name);
  const bool is_ours = (catalog.find(name) && catalog.full_name_of(name).empty()) || find_successor(name, catalog);
  if (is_ours && class_name.starts_with(nifi_package)) return std::string(name);
  if (const auto spec = catalog.find(class_name)) return spec->type;
  // The short name must not lead to another vendor's class.
  const bool is_known = !catalog.find(name) && (is_nifi_type(name) || catalog.why_unavailable(name));
  return std::string(is_known && class_name.starts_with(nifi_package) ? name : class_name);
}

std::optional<std::string> explain_missing_type(std::string_view type, const Catalog& catalog) {
  const std::string_view name = last_part(type);
  if (auto reason = catalog.why_unavailable(type)) return reason;
  if (type.starts_with(nifi_package) && catalog.find(name) && catalog.full_name_of(name).empty())
    return fmt::format("write the type without its Java package, as {}", quote(name));
  const auto succession = find_successor(type.starts_with(nifi_package) ? name : type, catalog);
  if (succession && advice_for(name) == advice_for("")) {
    return fmt::format("Sluice does not have NiFi's {}; use {}, to which `sluice import` converts it", printable(name),
                       succession->successor->type);
  }
  if (type == remote_group_type) return fmt::format("Sluice does not have NiFi's {}; {}", type, advice_for(type));
  if (type.starts_with(nifi_package) || is_nifi_type(type))
    return fmt::format("Sluice does not have NiFi's {}; {}. {}", printable(name), advice_for(name),
                       worker_advice(catalog));
  if (name == type) return std::nullopt;
  return fmt::format("Sluice does not have the NiFi extension {}; {}. {}", quote(type), advice_for(""),
                     worker_advice(catalog));
}

std::string unknown_type_message(std::string_view type, const Catalog& catalog) {
  std::string text = fmt::format("unknown type {}; {}", quote(type), suggest(type, catalog.types()));
  if (misspelling_of(type, catalog.types()) && catalog.worker_problems().empty()) return text;
  return fmt::format("{}{} {}", text, text.ends_with('.') || text.ends_with('?') ? "" : ".", worker_advice(catalog));
}

}  // namespace sluice::config
