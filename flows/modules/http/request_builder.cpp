#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>

#include <sluice/flows/modules/http/request_builder.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/secrets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

constexpr auto body_enabled = "Request Body Enabled";
constexpr auto form_name = "Request Multipart Form-Data Name";
constexpr auto form_filename = "Request Multipart Form-Data Filename Enabled";
constexpr auto chunked = "Request Chunked Transfer-Encoding Enabled";
constexpr auto attribute_pattern = "Request Header Attributes Pattern";
constexpr std::string_view field_prefix = "post:form:";

bool takes_body(std::string_view method) { return method == "POST" || method == "PUT" || method == "PATCH"; }

bool is_private(const http::Header& header) {
  return header.name == "uuid" || header.name == "path" || header.name.starts_with("invokehttp.");
}

/// Content between two texts.
struct Body {
  std::uint64_t size() const { return before.size() + content.size() + after.size(); }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) const {
    if (offset < before.size()) return before.copy(buffer.data(), buffer.size(), offset);
    offset -= before.size();
    if (offset < content.size()) return content.read(offset, buffer);
    return after.copy(buffer.data(), buffer.size(), offset - content.size());
  }

  std::string before;
  Content content;
  std::string after;
};

/// Escaped as browsers do it.
std::string form_quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    quoted += c == '"' || c == '\r' || c == '\n' ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

}  // namespace

RequestBuilder::RequestBuilder(Setup& setup)
    : method_(setup.expression("HTTP Method")),
      url_(setup.expression("HTTP URL")),
      user_agent_(setup.expression("Request User-Agent")),
      content_type_(setup.expression("Request Content-Type")),
      form_name_(setup.expression(form_name)),
      headers_(setup, attribute_pattern, field_prefix),
      sends_date_(setup.boolean("Request Date Header Enabled")),
      sends_content_(setup.boolean(body_enabled)),
      sends_filename_(setup.boolean(form_filename)),
      is_chunked_(setup.boolean(chunked)),
      is_gzipped_(setup.text("Request Content-Encoding") == "GZIP") {
  for (const std::string& name : setup.dynamic_names()) {
    if (name.starts_with(field_prefix))
      form_fields_.emplace_back(name.substr(field_prefix.size()), setup.expression(name));
    if (!equals_ignoring_case(name, "Content-Type")) continue;
    if (setup.given("Request Content-Type")) {
      setup.warn(name, "it has no effect on a request with a body, since Request Content-Type is set");
    } else {
      content_type_ = setup.expression(name);
    }
  }
  if (sends_content_ && !form_fields_.empty() && !setup.has(form_name)) {
    setup.refuse(form_name, "a form needs a name for the content, unless Request Body Enabled is false");
  }
  if (!sends_content_ && setup.has(form_name)) setup.refuse(form_name, "it needs Request Body Enabled");
  try {
    if (const auto constant = url_.constant()) static_cast<void>(http::Url(std::string(trim(*constant))));
  } catch (const Error& error) {
    setup.refuse("HTTP URL", error.what());
  }
}

std::string RequestBuilder::method(const Scope& scope) const {
  return boost::to_upper_copy(std::string(trim(method_.text(scope))));
}

bool RequestBuilder::always_has_body() const { return method_.constant() && takes_body(method({})); }

bool RequestBuilder::has_one_server() const {
  if (url_.constant()) return true;
  const std::vector<Expression> pieces = url_.pieces();
  const std::string_view start = pieces.front().constant().value_or("");
  return std::ranges::count(start, '/') >= 3 || start.find('?') != std::string_view::npos;  // http://host/
}

std::vector<std::string> RequestBuilder::secrets_in_url(const Redactor& redactor) const {
  const std::string& written = url_.source();
  if (written.find("#{") == std::string::npos) return {};
  std::vector<std::string> secrets = redactor.values();
  // A password may by chance be a word of the URL.
  std::erase_if(secrets, [&](const std::string& value) { return written.find(value) != std::string::npos; });
  return secrets;
}

http::ClientRequest RequestBuilder::build(const FlowFile* flowfile, Environment& environment) const {
  const Scope scope = flowfile != nullptr ? Scope(*flowfile) : Scope();
  http::ClientRequest call{method(scope), std::string(trim(url_.text(scope))), headers_.named(scope)};
  if (flowfile != nullptr) {
    for (http::Header& header : headers_.matching(*flowfile)) {
      if (!is_private(header)) call.headers.push_back(std::move(header));
    }
  }
  const auto by_default = [&](const char* name, std::string_view value) {
    if (!value.empty() && http::find_header(call.headers, name) == nullptr)
      call.headers.push_back({name, std::string(value)});
  };
  by_default("User-Agent", trim(user_agent_.text(scope)));
  if (sends_date_) by_default("Date", http::date_text(environment.time_of_day()));
  if (flowfile != nullptr && takes_body(call.method)) add_body(call, *flowfile, environment);
  return call;
}

void RequestBuilder::add_body(http::ClientRequest& call, const FlowFile& flowfile, Environment& environment) const {
  Body body{.content = sends_content_ ? flowfile.content() : Content()};
  http::Header type{"Content-Type", std::string(trim(content_type_.text(flowfile)))};
  if (type.value.empty()) type.value = "application/octet-stream";

  const std::string name = form_name_.text(flowfile);
  const bool is_form = !name.empty() || !form_fields_.empty();
  if (is_form) {
    const std::string boundary = environment.random_uuid().text();
    const auto opening = [&](std::string_view field) {
      return fmt::format("--{}\r\nContent-Disposition: form-data; name={}", boundary, form_quoted(field));
    };
    for (const auto& [field, value] : form_fields_) {
      body.before += fmt::format("{}\r\n\r\n{}\r\n", opening(field), value.text(flowfile));
    }
    if (sends_content_) {
      http::check_header(type);
      body.before += opening(name);
      if (sends_filename_) body.before += "; filename=" + form_quoted(flowfile.get("filename").text());
      body.before += fmt::format("\r\nContent-Type: {}\r\n\r\n", type.value);
      body.after = "\r\n";
    }
    body.after += fmt::format("--{}--\r\n", boundary);
    type.value = "multipart/form-data; boundary=" + boundary;
  }

  const bool has_body = is_form || sends_content_;
  const bool is_gzipped = has_body && is_gzipped_;
  if (has_body) {
    http::remove_header(call.headers, type.name);
    call.headers.push_back(std::move(type));
  }
  if (is_gzipped) call.headers.push_back({"Content-Encoding", "gzip"});

  call.body.emplace();
  if (!has_body || !(is_gzipped || is_chunked_)) call.body->size = body.size();
  call.body->open = [body = std::move(body), is_gzipped] {
    http::Pull pull = [body, offset = std::uint64_t{0}](std::span<char> buffer) mutable {
      const std::size_t size = body.read(offset, buffer);
      offset += size;
      return size;
    };
    return is_gzipped ? http::gzipped(std::move(pull)) : pull;
  };
}

std::vector<PropertySpec> RequestBuilder::properties() {
  return {
      {.name = "HTTP Method",
       .summary = "Any method. POST, PUT and PATCH send the content.",
       .default_value = "GET",
       .expressions = Expressions::flowfile},
      {.name = "HTTP URL",
       .summary = "An http or https URL.",
       .required = true,
       .expressions = Expressions::flowfile,
       .may_hold_secret = true},
      {body_enabled, "Whether to send the content.", PropertyType::boolean, "true"},
      {.name = form_name,
       .summary = "Sends a form, with the content as the field of this name.",
       .expressions = Expressions::flowfile},
      {form_filename, "Whether that field has the flowfile's `filename`.", PropertyType::boolean, "true"},
      {chunked, "Sends the body in chunks, with no length ahead of it.", PropertyType::boolean, "false"},
      {.name = "Request Content-Encoding",
       .summary = "Whether to compress the body, which then goes in chunks.",
       .type = PropertyType::choice,
       .default_value = "DISABLED",
       .choices = {{"DISABLED"}, {"GZIP"}}},
      {.name = "Request Content-Type",
       .summary = "The type of the content. Empty stands for `application/octet-stream`.",
       .default_value = "${mime.type}",
       .expressions = Expressions::flowfile},
      {"Request Date Header Enabled", "Whether to send the header `Date`.", PropertyType::boolean, "true"},
      {.name = attribute_pattern,
       .summary = "Attributes whose whole name matches are sent as headers, except `uuid`, `path` and `invokehttp.*`.",
       .type = PropertyType::regex,
       .may_be_empty = true},
      {.name = "Request User-Agent",
       .summary = "The header `User-Agent`.",
       .expressions = Expressions::flowfile,
       .may_be_empty = true},
  };
}

}  // namespace sluice::http_module
