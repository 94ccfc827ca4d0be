#include <algorithm>
#include <filesystem>

#include <sluice/flows/modules/http/request_attributes.hpp>
#include <sluice/flows/modules/http/services/context_map.hpp>
#include <sluice/flows/sdk/http.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::http_module {
namespace {

constexpr ByteSize max_encoded_form = mebibytes(1);

std::string form_decoded(std::string_view text, const std::string& charset) {
  return decode_text(http::form_bytes(text), charset);
}

void add_parameters(AttributeMap& attributes, std::string_view pairs, const std::string& charset,
                    const NameSet& wanted) {
  http::for_each_pair(pairs, '&', [&](std::string_view escaped, std::string_view value) {
    const std::string name = form_decoded(escaped, charset);
    if (wanted.contains(name)) attributes.emplace("http.param." + name, form_decoded(value, charset));
  });
}

void add_cookies(AttributeMap& attributes, std::string_view cookies) {
  http::for_each_pair(cookies, ';', [&](std::string_view name, std::string_view value) {
    const std::string prefix = "http.cookie." + http::as_valid_utf8(trim(name));
    value = trim(value);
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) value = value.substr(1, value.size() - 2);
    attributes[prefix + ".value"] = http::as_valid_utf8(value);
    attributes[prefix + ".max.age"] = "-1";
    attributes[prefix + ".secure"] = "false";
  });
}

void add_identity(AttributeMap& attributes, const net::PeerIdentity& identity) {
  if (identity.subject.empty() && identity.issuer.empty()) return;
  attributes["http.subject.dn"] = identity.subject;
  attributes["http.issuer.dn"] = identity.issuer;
  std::size_t index = 0;
  for (const auto& [type, name] : identity.alternative_names) {
    attributes[fmt::format("http.certificate.sans.{}.name", index)] = name;
    attributes[fmt::format("http.certificate.sans.{}.nameType", index++)] = type == 1   ? "rfc822Name"
                                                                            : type == 2 ? "dNSName"
                                                                            : type == 6 ? "uniformResourceIdentifier"
                                                                                        : "iPAddress";
  }
}

/// What the client took the server to be.
void add_server(AttributeMap& attributes, const http::Request& request, std::uint16_t port) {
  const http::Peer& peer = *request.peer;
  std::string host = http::as_valid_utf8(http::header_text(request.headers, "Host"));
  if (host.empty()) host = fmt::format("{}:{}", peer.local_address, port);
  const net::Authority server(host);
  attributes["http.server.name"] = server.host;
  attributes["http.server.port"] = server.port.value_or(peer.is_secure ? "443" : "80");
  attributes[ContextMap::url_attribute] =
      fmt::format("http{}://{}{}", peer.is_secure ? "s" : "", host, http::as_valid_utf8(request.path));
}

}  // namespace

std::string resolved_path(const http::Request& request) {
  const std::string path = http::as_valid_utf8(http::percent_decoded(request.path));
  const std::filesystem::path below = std::filesystem::path("." + path).lexically_normal();
  if (!path.starts_with('/') || path.find('\0') != std::string::npos || *below.begin() == "..") {
    throw http::RequestError(400, "the path is not valid");
  }
  return below == "." ? "/" : "/" + below.string();
}

AttributeMap request_attributes(const http::Request& request, const Content& body, std::uint16_t port,
                                const std::string& charset, const NameSet& parameters) {
  AttributeMap attributes{{"http.method", request.method},
                          {"http.protocol", fmt::format("HTTP/1.{}", request.minor_version)},
                          {"http.request.uri", http::as_valid_utf8(request.path)},
                          {"http.servlet.path", resolved_path(request)},
                          {"http.context.path", ""},
                          {"http.dispatcher.type", "REQUEST"},
                          {"http.local.addr", request.peer->local_address},
                          {"http.local.name", request.peer->local_address},
                          {"http.remote.addr", request.peer->address},
                          {"http.remote.host", request.peer->address}};
  add_server(attributes, request, port);
  add_identity(attributes, request.peer->identity);
  for (const auto& [name, value] : http::join_repeated_headers(request.headers)) {
    attributes.emplace("http.headers." + name, http::as_valid_utf8(value));
    if (equals_ignoring_case(name, "Cookie")) add_cookies(attributes, value);
  }

  const std::string_view languages = http::header_text(request.headers, "Accept-Language");
  std::string locale = http::as_valid_utf8(trim(languages.substr(0, languages.find_first_of(",;"))));
  std::ranges::replace(locale, '-', '_');
  if (!locale.empty()) attributes["http.locale"] = locale;

  const std::string type = http::as_valid_utf8(http::header_text(request.headers, "Content-Type"));
  if (!type.empty()) attributes["mime.type"] = type;
  const std::optional<std::string> own_charset = http::header_parameter(type, "charset");
  if (own_charset) attributes["http.character.encoding"] = *own_charset;
  const std::string& encoding = own_charset ? *own_charset : charset;

  if (request.query) {
    attributes["http.query.string"] = form_decoded(*request.query, encoding);
    http::for_each_pair(*request.query, '&', [&](std::string_view name, std::string_view value) {
      attributes["http.query.param." + form_decoded(name, encoding)] = form_decoded(value, encoding);
    });
    if (!parameters.empty()) add_parameters(attributes, *request.query, encoding, parameters);
  }
  if (!parameters.empty() && http::has_media_type(type, "application/x-www-form-urlencoded")) {
    if (body.size() > max_encoded_form.bytes) throw Error("such a form may take at most {}", to_text(max_encoded_form));
    add_parameters(attributes, body.text(), encoding, parameters);
  }
  return attributes;
}

}  // namespace sluice::http_module
