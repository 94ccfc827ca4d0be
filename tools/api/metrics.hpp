#pragma once

// The response to `/metrics`.

#include <string>

#include <sluice/tools/api/prometheus_text.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

/// In Prometheus's text format. While the store is not open, what is read from it is left out.
std::string metrics_text(const ApiContext& context);

/// Adds the metrics of all nodes. `cluster` is the result of cluster_json().
void add_cluster_metrics(PrometheusText& out, const Json& cluster);

}  // namespace sluice::api
