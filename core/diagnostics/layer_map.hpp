// A run's model as a graph of layers, grouped by module, for drawing it.
#pragma once

#include <string>
#include <vector>

#include "core/runs/record.hpp"

namespace mantissa {

struct MappedLayer {
  std::string name;        ///< As probes have it: `layer1.0.conv1 (conv)`.
  std::string module;      ///< `layer1.0`. Empty for a layer that stands in no block.
  std::string short_name;  ///< Within its module: `conv1`.
  std::string output;      ///< The shape for one example.
  Index parameters = 0;
  Format format = Format::FP32;  ///< Of its matmul if it has one, and else of its output.
  Index bytes = 0;               ///< Of its weights, and of its output for a batch.
  std::vector<std::size_t> inputs;
};

/// In the order in which they run. It builds the model, which may read a file. Throws `InputError`.
std::vector<MappedLayer> layer_map(const RunRecord& run);

}  // namespace mantissa
