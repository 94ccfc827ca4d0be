#include <sstream>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/operate/trouble_report.hpp>

namespace sluice::operate {
namespace {

constexpr std::string_view file_name = "troubles";

}  // namespace

void TroubleReport::update(const std::vector<Trouble>& troubles) {
  std::string lines;
  for (const Trouble& trouble : troubles) {
    if (!trouble.is_outage) lines += printable(trouble.text()) + '\n';
  }
  if (written_ == lines) return;
  try {
    FileSystem files;
    if (!lines.empty()) {
      directory_.write(file_name, lines);
    } else if (files.status(directory_.path(file_name))) {
      files.remove(directory_.path(file_name));
    }
    written_ = std::move(lines);
  } catch (const Exception&) {
    written_.reset();
  }
}

std::vector<std::string> TroubleReport::read() const {
  std::vector<std::string> lines;
  std::istringstream text(directory_.read(file_name).value_or(""));
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

}  // namespace sluice::operate
