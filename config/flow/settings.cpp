#include <limits>
#include <set>

#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/config/flow/settings.hpp>

namespace sluice::config {
namespace {

void read_size(ConfigReader& reader, const Json* json, ByteSize least, ByteSize& size) {
  size = reader.size(json).value_or(size);
  if (json != nullptr && size < least) {
    reader.error(*json, fmt::format("{} must be at least {}", quote(json->key), to_text(least)));
  }
}

void read_lifetime(ConfigReader& reader, const Json* json, Duration& lifetime) {
  lifetime = reader.duration(json).value_or(lifetime);
  if (json != nullptr && lifetime == Duration::zero()) {
    reader.error(*json, fmt::format("{} must be more than zero", quote(json->key)));
  }
}

void read_directories(ConfigReader& reader, const Json* json, std::vector<std::string>& directories) {
  if (json == nullptr) return;
  directories.clear();
  std::set<std::string> seen;
  for (const Json* element : reader.strings(json)) {
    const auto path = reader.path(element);
    if (!path) continue;
    if (path->empty()) {
      reader.error(*element, fmt::format("{} holds an empty path; remove it", quote(json->key)));
    } else if (!seen.insert(*path).second) {
      reader.error(*element, fmt::format("{} names {} twice", quote(json->key), quote(*path)));
    }
    directories.push_back(*path);
  }
}

void read_provenance(ConfigReader& reader, const Json* json, Settings::Provenance& provenance) {
  if (json == nullptr || !check_keys(reader, *json, "\"provenance\"", provenance_keys)) return;
  provenance.enabled = reader.boolean(json->find("enabled")).value_or(provenance.enabled);
  read_size(reader, json->find("max_size"), kibibytes(1), provenance.max_size);
  read_lifetime(reader, json->find("max_age"), provenance.max_age);
  read_size(reader, json->find("content_size"), {}, provenance.content_size);
  provenance.content_age = reader.duration(json->find("content_age")).value_or(provenance.content_age);
}

void read_cluster(ConfigReader& reader, const Json* json, Settings::Cluster& cluster) {
  if (json == nullptr || !check_keys(reader, *json, "\"cluster\"", cluster_keys)) return;
  read_lifetime(reader, json->find("heartbeat"), cluster.heartbeat);
  cluster.missed_heartbeats =
      reader.count(json->find("missed_heartbeats"), 2, 1000).value_or(cluster.missed_heartbeats);
}

/// Unlike other settings, these may hold secret parameters.
void read_variables(ConfigReader& reader, const Json* json, std::map<std::string, std::string>& variables) {
  for (const Json* member : reader.members(json, "\"environment\"")) {
    try {
      const std::string value =
          substitute_parameters(reader.scalar(member).value_or(""), reader.scope().parameters->values);
      if (member->key.empty() || member->key.find('=') != std::string::npos)
        throw Error("that is no name for a variable");
      if ((member->key + value).find('\0') != std::string::npos) throw Error("it cannot hold a NUL character");
      variables[member->key] = value;
    } catch (const Error& error) {
      reader.error(*member, fmt::format("{} in \"environment\": {}", quote(member->key), error.what()));
    }
  }
}

void read_workers(ConfigReader& reader, const Json* json, WorkerSettings& workers) {
  if (json == nullptr || !check_keys(reader, *json, "\"workers\"", worker_keys)) return;
  workers.java = reader.path(json->find("java")).value_or(workers.java);
  workers.python = reader.path(json->find("python")).value_or(workers.python);
  if (json->find("java_options") != nullptr) workers.java_options.clear();
  for (const Json* option : reader.strings(json->find("java_options"))) {
    const std::string text = reader.text(option).value_or("");
    if (!text.empty()) workers.java_options.push_back(text);
  }
  read_size(reader, json->find("memory"), mebibytes(32), workers.memory);
  read_lifetime(reader, json->find("timeout"), workers.timeout);
  read_variables(reader, json->find("environment"), workers.environment);
  read_directories(reader, json->find("nars"), workers.nars);
  read_directories(reader, json->find("python_processors"), workers.python_processors);
}

}  // namespace

WorkerSettings workers_under(const std::string& settings_file, WorkerSettings workers) {
  if (settings_file.empty()) return workers;
  ConfigReader::run(settings_file, [&](ConfigReader& reader) {
    const Json settings = read_json_file(settings_file);
    read_workers(reader, settings.find("workers"), workers);
  });
  return workers;
}

void read_settings(ConfigReader& reader, const Json& json, Settings& settings) {
  if (!check_keys(reader, json, "the settings", settings_keys)) return;
  settings.threads = reader.count(json.find("threads"), 0, 1024).value_or(settings.threads);
  settings.blocking_tasks = reader.count(json.find("blocking_tasks"), 1, 1024).value_or(settings.blocking_tasks);
  read_size(reader, json.find("memory"), mebibytes(1), settings.memory);
  settings.swap_threshold = reader.count(json.find("swap_threshold"), 1, std::numeric_limits<std::int64_t>::max())
                                .value_or(settings.swap_threshold);
  read_lifetime(reader, json.find("signal_retention"), settings.signal_retention);

  read_size(reader, json.find("disk"), {}, settings.disk);
  if (const auto reserve = reader.size(json.find("disk_reserve"))) settings.disk_reserve = reserve;
  settings.metadata_directory = reader.path(json.find("metadata_directory")).value_or(settings.metadata_directory);
  read_directories(reader, json.find("content_directories"), settings.content_directories);
  read_directories(reader, json.find("provenance_directories"), settings.provenance_directories);
  read_provenance(reader, json.find("provenance"), settings.provenance);
  read_cluster(reader, json.find("cluster"), settings.cluster);
  read_workers(reader, json.find("workers"), settings.workers);
  for (const Json* name : reader.strings(json.find("secret_attributes"))) {
    if (name->text.empty()) reader.error(*name, "\"secret_attributes\" holds an empty name; remove it");
    settings.secret_attributes.push_back(name->text);
  }
}

}  // namespace sluice::config
