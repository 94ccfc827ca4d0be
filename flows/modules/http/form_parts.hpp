#pragma once

// Requests of the type multipart/form-data, which listeners turn into a flowfile for each part.

#include <vector>

#include <sluice/flows/modules/http/request_queue.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::http_module {

/// What a request yields for one flowfile.
struct Part {
  AttributeMap attributes;
  Content content;
};

bool is_form(const http::Request& request);

/// With the attributes `http.multipart.*` and `http.headers.multipart.*`. Throws Error if the form is malformed.
std::vector<Part> form_parts(const http::Request& request, const Content& body);

std::vector<PropertySpec> with_form_properties(std::vector<PropertySpec> own);
std::vector<AttributeSpec> with_form_attributes(std::vector<AttributeSpec> own);
BodyRules read_form_rules(const Setup& setup);

}  // namespace sluice::http_module
