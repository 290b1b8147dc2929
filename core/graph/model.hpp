// A model as a value: its parameters and its networks' graphs, with no precision and a batch of 1.
#pragma once

#include "core/graph/graph.hpp"
#include "core/graph/objective.hpp"

namespace mantissa {

/// Decides which of a recipe's formats a parameter takes, and whether it is trained.
enum class Role : std::uint8_t { Matrix, Norm, Statistic, Counter };

struct Initialiser {
  enum class Kind : std::uint8_t { Constant, Uniform, Normal };
  Kind kind = Kind::Constant;
  double size = 0;  ///< The constant, the bound, or the standard deviation.
};

/// Its name and its shape are those in PyTorch's state dict.
struct Parameter {
  std::string name;
  Role role;
  Dims dims;
  Initialiser initialiser;
  std::size_t layer = 0;

  bool is_trained() const { return role == Role::Matrix || role == Role::Norm; }
};

/// A layer's name in PyTorch: `4` for `4 (conv)`.
inline std::string layer_key(const std::string& name) {
  return name.substr(0, name.find(' '));
}

/// What PyTorch calls a module: the nodes that users see, probe and give a format as one.
struct Layer {
  std::string name;
  std::size_t network = 0;
  std::vector<std::size_t> parameters;  ///< The weight is the first.
  Dims output;

  std::string key() const { return layer_key(name); }
};

/// One input and one output. Its parameters are a group that one optimizer trains.
struct Network {
  std::string name;
  Graph graph;

  const Dims& input() const { return graph[graph.inputs.front()].dims; }
  const Dims& output() const { return graph[graph.outputs.front()].dims; }
};

struct Model {
  Task task = Task::Classification;
  bool takes_table = false;
  std::vector<Parameter> parameters;
  std::vector<Layer> layers;
  std::vector<Network> networks;  ///< In the objective's order. The first reads the data.

  const Objective& objective() const { return objective_of(task); }
  /// One example of the data.
  const Dims& input() const { return networks.front().input(); }
  std::size_t group_of(std::size_t parameter) const {
    return layers[parameters[parameter].layer].network;
  }

  /// Whether it is a linear layer or a convolution.
  bool is_matmul(const Layer& layer) const {
    return !layer.parameters.empty() && parameters[layer.parameters.front()].role == Role::Matrix;
  }

  /// The layers that have parameters.
  std::vector<const Layer*> trained_layers() const {
    std::vector<const Layer*> found;
    for (const Layer& layer : layers) {
      if (!layer.parameters.empty()) found.push_back(&layer);
    }
    return found;
  }

  Index trained_values() const {
    Index count = 0;
    for (const Parameter& parameter : parameters) {
      if (parameter.is_trained()) count += numel(parameter.dims);
    }
    return count;
  }
};

}  // namespace mantissa
