#pragma once

#include <map>
#include <string>
#include <vector>

#include <boost/algorithm/string/replace.hpp>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::api {

/// The names and values of a sample's labels.
using Labels = std::vector<std::pair<std::string_view, std::string_view>>;

/// Builds a response in Prometheus's text format, with the samples of each metric together. A metric whose name ends in
/// `_total` is a counter.
class PrometheusText {
 public:
  void add(const std::string& name, std::string_view help, const Labels& labels, auto value) {
    std::string& lines = families_[name];
    if (lines.empty())
      lines =
          fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, name.ends_with("_total") ? "counter" : "gauge");
    std::string pairs;
    for (const auto& [label, text] : labels)
      pairs += fmt::format("{}{}=\"{}\"", pairs.empty() ? "{" : ",", label, escaped(text));
    lines += fmt::format("{}{}{} {}\n", name, pairs, pairs.empty() ? "" : "}", value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, lines] : families_) all += lines;
    return all;
  }

 private:
  static std::string escaped(std::string_view value) {
    std::string text = decode_text(value, "UTF-8");
    boost::replace_all(text, "\\", "\\\\");
    boost::replace_all(text, "\"", "\\\"");
    boost::replace_all(text, "\n", "\\n");
    return text;
  }

  std::map<std::string, std::string> families_;
};

}  // namespace sluice::api
