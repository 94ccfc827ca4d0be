#include <cstddef>

#include <sluice/flows/modules/kafka/import/generations.hpp>

namespace sluice::kafka_module::importing {

std::vector<OldType> old_types(const std::string& stem) {
  // Only the package tells the first from NiFi 2's.
  std::vector<OldType> types{{"org.apache.nifi.processors.kafka.pubsub." + stem, Generation::v0_9}};
  const auto add = [&](Generation generation, const char* plain, const char* with_records) {
    types.push_back({stem + plain, generation});
    types.push_back({stem + with_records, generation, true});
  };
  add(Generation::v0_10, "_0_10", "Record_0_10");
  add(Generation::v0_11, "_0_11", "Record_0_11");
  add(Generation::v1, "_1_0", "Record_1_0");
  add(Generation::v2, "_2_0", "Record_2_0");
  add(Generation::v2, "_2_6", "Record_2_6");
  add(Generation::cloudera, "2CDP", "2RecordCDP");
  add(Generation::cloudera, "3CDP", "3RecordCDP");
  return types;
}

std::string unescaped_demarcator(NifiConversion& old, const std::string& demarcator) {
  constexpr std::string_view letters = "nrt";
  constexpr std::string_view characters = "\n\r\t";
  const std::string stated = old.resolve(demarcator);
  std::string text = stated;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    const std::size_t index = text[at] == '\\' ? letters.find(text[at + 1]) : std::string_view::npos;
    if (index != std::string_view::npos) text.replace(at, 2, 1, characters[index]);
  }
  return text == stated ? demarcator : text;
}

}  // namespace sluice::kafka_module::importing
