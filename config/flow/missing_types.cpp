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
    {"DeduplicateRecord SampleRecord", "use QueryRecord, with SELECT DISTINCT, GROUP BY or LIMIT"},
    {"DeleteFile", "use FetchFile with the Completion Strategy Delete File"},
    {"DistributedMapCacheClientService DistributedMapCacheServer MapCacheClientService MapCacheServer",
     "it is not needed, as the cache is built in: remove it, and give any name in Distributed Cache Service"},
    {"EvaluateXQuery", "use EvaluateXPath where an XPath will do"},
    {"ExtractGrok", "use ExtractText with named groups"},
    {"FilterAttribute", "use UpdateAttribute's Delete Attributes Expression"},
    {"ForkRecord JSLTTransformJSON RemoveRecordField RenameRecordField",
     "use JoltTransformRecord or JoltTransformJSON"},
    {"GetHTTP PostHTTP", "use InvokeHTTP"},
    {"HashContent", "use CryptographicHashContent"},
    {"InferAvroSchema", "a record reader infers its schema by default"},
    {"ModifyCompression", "use CompressContent"},
    {"PackageFlowFile", "use MergeContent with the format FlowFile Stream, v3"},
    {"PostSlack PublishSlack PutSlack", "post to a Slack webhook with InvokeHTTP"},
    {"PutElasticsearchHttp PutElasticsearchHttpRecord PutElasticsearchJson PutElasticsearchRecord",
     "post to Elasticsearch's REST API with InvokeHTTP"},
    {"PutEmail", "run a mail program such as sendmail with ExecuteStreamCommand"},
    {remote_group_type, "send with InvokeHTTP to a ListenHTTP or, within one cluster, balance a connection"},
    {"SplitAvro", "use SplitRecord with an AvroReader"},
    {"TransformXml", "run xsltproc with ExecuteStreamCommand"},
    {"ValidateCsv ValidateJson", "use ValidateRecord, with the rules as an Avro schema"},
    {"ValidateXml", "run xmllint with ExecuteStreamCommand"},
    {"VolatileSchemaCache", "it is not needed, as readers and writers keep their schemas: remove it"},
});

std::string_view last_part(std::string_view class_name) { return class_name.substr(class_name.rfind('.') + 1); }

std::string_view advice_for(std::string_view type) {
  const auto found = std::ranges::find_if(alternatives, [&](const Alternative& row) {
    return fmt::format(" {} ", row.types).find(fmt::format(" {} ", type)) != std::string::npos;
  });
  return found != alternatives.end() ? found->advice : "replace it, or supply it in a plugin";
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
  const bool is_known =
      catalog.find(name) || is_nifi_type(name) || find_successor(name, catalog) || catalog.why_unavailable(name);
  return std::string(is_known && class_name.starts_with(nifi_package) ? name : class_name);
}

std::optional<std::string> explain_missing_type(std::string_view type, const Catalog& catalog) {
  const std::string_view name = last_part(type);
  if (auto reason = catalog.why_unavailable(type)) return reason;
  if (type.starts_with(nifi_package) && catalog.find(name))
    return fmt::format("write the type without its Java package, as {}", quote(name));
  const auto succession = find_successor(type.starts_with(nifi_package) ? name : type, catalog);
  if (succession && advice_for(name) == advice_for("")) {
    return fmt::format("Sluice does not have NiFi's {}; use {}, to which `sluice import` converts it", printable(name),
                       succession->successor->type);
  }
  if (type.starts_with(nifi_package) || is_nifi_type(type) || type == remote_group_type)
    return fmt::format("Sluice does not have NiFi's {}; {}", printable(name), advice_for(name));
  if (name == type) return std::nullopt;
  return fmt::format("Sluice does not have the NiFi extension {}; {}", quote(type), advice_for(""));
}

}  // namespace sluice::config
