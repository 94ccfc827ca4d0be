// Sends a text through a flow that splits it, and prints the lines as they come out.

#include <iostream>

#include <sluice/sluice.hpp>

constexpr auto flow = R"({
  "inputs": ["texts"],
  "outputs": ["lines"],
  "processors": {"split": {"type": "SplitText", "properties": {"Line Split Count": 1}, "terminate": ["original"]}},
  "connections": [{"from": "texts", "to": "split"}, {"from": "split", "on": "splits", "to": "lines"}]
})";

void print(const sluice::Handover& lines) {
  for (const sluice::FlowFile& line : lines.flowfiles()) {
    std::cout << line.get("fragment.index").text() << ": " << line.content().text() << '\n';
  }
  lines.acknowledge();
}

int main() {
  try {
    sluice::Engine engine(sluice::parse_flow(flow), {.inputs = {"texts"}, .outputs = {{"lines", print}}});
    engine.input("texts").send({{.content = "one\ntwo\nthree\n"}}).get();  // now it would outlast a crash
    engine.settle();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
