#include <sluice/flows/modules/json/small_content.hpp>

namespace sluice::json_module {

const json::Token* scan_content(const FlowFile& flowfile, Step& step, ByteSize max_string) {
  thread_local json::TokenList tokens;
  if (flowfile.size() > json::TokenList::max_bytes) return nullptr;
  return tokens.scan_document(step.read(flowfile), max_string);
}

json::Reader content_reader(const FlowFile& flowfile, Step& step, ByteSize max_string) {
  if (flowfile.size() <= json::TokenList::max_bytes) {
    const std::string_view text = step.read(flowfile);
    if (!json::is_wide(text)) return json::Reader(text, {.max_string = max_string});
  }
  return json::Reader(flowfile.content(), {.max_string = max_string, .stop = step.stop_token()});
}

}  // namespace sluice::json_module
