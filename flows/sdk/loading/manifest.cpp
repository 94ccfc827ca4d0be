#include <cstdint>
#include <type_traits>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>
#include <boost/pfr/core.hpp>
#include <boost/system/system_error.hpp>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/loading/manifest.hpp>
#include <sluice/version.hpp>

namespace sluice {
namespace {

using boost::json::value_to;

template <class Type, template <class...> class Template>
constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class Field>
constexpr bool is_factory =
    std::is_same_v<Field, decltype(Spec::create)> || std::is_same_v<Field, decltype(Spec::create_service)>;

template <class Field>
constexpr bool is_conversion = std::is_same_v<Field, decltype(NifiPredecessor::convert)>;

/// A struct becomes the array of its fields. So a new field of Spec is carried with no change here, or fails to
/// compile.
template <class Field>
boost::json::value encode(const Field& field) {
  if constexpr (is_factory<Field>) {
    return nullptr;
  } else if constexpr (is_conversion<Field>) {
    return static_cast<bool>(field);
  } else if constexpr (std::is_enum_v<Field>) {
    return static_cast<std::int64_t>(field);
  } else if constexpr (std::is_same_v<Field, Duration>) {
    return field.count();
  } else if constexpr (is_instance<Field, std::optional>) {
    return field ? encode(*field) : boost::json::value();
  } else if constexpr (is_instance<Field, std::vector>) {
    boost::json::array items;
    for (const auto& item : field) items.push_back(encode(item));
    return items;
  } else if constexpr (std::is_aggregate_v<Field>) {
    boost::json::array members;
    boost::pfr::for_each_field(field, [&](const auto& member) { members.push_back(encode(member)); });
    return members;
  } else {
    return boost::json::value_from(field);
  }
}

template <class Field>
void decode(const boost::json::value& json, Field& field) {
  if constexpr (std::is_enum_v<Field> || std::is_same_v<Field, Duration>) {
    field = static_cast<Field>(json.as_int64());
  } else if constexpr (is_instance<Field, std::optional>) {
    field.reset();
    if (!json.is_null()) decode(json, field.emplace());
  } else if constexpr (is_instance<Field, std::vector>) {
    field.clear();
    for (const boost::json::value& item : json.as_array()) decode(item, field.emplace_back());
  } else if constexpr (std::is_aggregate_v<Field>) {
    const boost::json::array& members = json.as_array();
    if (members.size() != boost::pfr::tuple_size_v<Field>)
      throw Error("its specs have other fields than this Sluice's");
    boost::pfr::for_each_field(field, [&](auto& member, std::size_t index) { decode(members[index], member); });
  } else if constexpr (is_conversion<Field>) {
    if (json.as_bool()) field = [](NifiConversion&) {};
  } else if constexpr (!is_factory<Field>) {
    field = value_to<Field>(json);
  }
}

}  // namespace

std::string encode_manifest(const Manifest& manifest) {
  return boost::json::serialize(boost::json::object{{"sluice", SLUICE_VERSION},
                                                    {"summary", manifest.info.summary},
                                                    {"needs", manifest.needs},
                                                    {"types", encode(manifest.info.types)},
                                                    {"specs", encode(manifest.specs)}});
}

Manifest decode_manifest(const std::string& name, std::string_view text) try {
  const boost::json::value json = boost::json::parse(text);
  Manifest manifest{.info = {.name = name, .is_loadable = true}};
  decode(json.at("summary"), manifest.info.summary);
  decode(json.at("needs"), manifest.needs);
  decode(json.at("types"), manifest.info.types);
  const auto version = value_to<std::string>(json.at("sluice"));
  const boost::json::value* specs = json.as_object().if_contains("specs");
  if (specs == nullptr) {
    manifest.info.problem =
        fmt::format("the module {} was left out of the build: install {}, and build it again", name, manifest.needs);
  } else if (version != SLUICE_VERSION) {
    manifest.info.problem = fmt::format("the module {} was built for Sluice {}, and this is {}: build it again", name,
                                        quote(version), SLUICE_VERSION);
  } else {
    decode(*specs, manifest.specs);
  }
  return manifest;
} catch (const boost::system::system_error& error) {
  // Its what() adds a place in Boost's source.
  throw Error("it is damaged ({})", error.code().message());
}

}  // namespace sluice
