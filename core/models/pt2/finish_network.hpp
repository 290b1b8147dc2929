// The importer's last step: from all that was traced to the network that is trained.
#pragma once

#include "core/graph/model.hpp"

namespace mantissa::pt2 {

/// For each node, whether the graph's output depends on it.
std::vector<bool> live_nodes(const Graph& graph);

/// Appends `traced`'s one network to `model`, at this batch, and without unused nodes, layers and
/// constants. It gives each parameter to the layers that use it.
void append_network(const Model& traced, Index batch, Model& model);

}  // namespace mantissa::pt2
