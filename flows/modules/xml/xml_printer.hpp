#pragma once

// Prints records as XML, for XMLRecordSetWriter.

#include <memory>
#include <string>

#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::xml_module {

struct XmlStyle {
  enum class Nulls { written, missing_left_out, left_out };
  /// What `array_tag` names.
  enum class Arrays { unwrapped, tag_wraps, tag_names_elements };

  codecs::ContentCharset charset;
  std::string root_tag;    ///< if empty, there may be only one record
  std::string record_tag;  ///< if empty, the schema's name
  std::string array_tag;
  Nulls nulls = Nulls::written;
  Arrays arrays = Arrays::unwrapped;
  bool is_indented = false;
  bool has_declaration = true;
};

/// The arguments must outlive the printer. Throws Error if there is no name for the records.
std::unique_ptr<records::RecordPrinter> xml_printer(const records::Schema& schema, const XmlStyle& style,
                                                    const records::ValueFormats& formats);

}  // namespace sluice::xml_module
