// A model as a value: its parameters and layers, with no precision and no batch size.
#pragma once

#include <string>
#include <vector>

#include "core/backend/op.hpp"

namespace mantissa {

enum class Task : std::uint8_t { Classification, Regression, Generation };

/// Decides which of a recipe's formats a parameter takes, and whether it is trained.
enum class Role : std::uint8_t { Matrix, Norm, Statistic, Counter };

struct Initialiser {
  enum class Kind : std::uint8_t { Constant, Uniform, Normal };
  Kind kind = Kind::Constant;
  double size = 0;  ///< The constant, the bound, or the standard deviation.
};

struct Parameter {
  std::string name;  ///< As in PyTorch's state dict.
  Role role;
  Shape shape;  ///< PyTorch holds the same values in the order n, c, h, w.
  std::vector<Index> torch_shape;
  Initialiser initialiser;

  bool is_trained() const { return role == Role::Matrix || role == Role::Norm; }
};

enum class LayerKind : std::uint8_t {
  Linear,
  Conv,
  ConvTranspose,
  BatchNorm,
  Activation,
  MaxPool,
  WindowMean,
  AveragePool,
  Sum,
  Gating
};

/// A layer's name in PyTorch: `4` for `4 (conv)`.
inline std::string layer_key(const std::string& name) {
  return name.substr(0, name.find(' '));
}

struct Layer {
  static constexpr int network_input = -1;

  LayerKind kind;
  std::string name;
  Shape output;  ///< For one image.
  Window window;
  Activation activation = Activation::Identity;  ///< Its own, or the one fused into a batch norm.
  /// Indices into the model's: weight, bias, running mean, running variance, batches seen.
  std::vector<std::size_t> parameters;
  /// Earlier layers of its network. A sum has two; a gate has the image, then the gate.
  std::vector<int> inputs;
  Index groups = 1;
  bool is_depthwise = false;  ///< Each of its groups has one channel in and one out.
  double epsilon = 1e-5;      ///< This and the momentum are a batch norm's.
  double momentum = 0.1;

  std::string key() const { return layer_key(name); }
  bool is_matmul() const {
    return kind == LayerKind::Linear || kind == LayerKind::Conv || kind == LayerKind::ConvTranspose;
  }
};

/// What one optimizer trains.
struct Network {
  std::string name;
  Shape input;
  std::vector<Layer> layers;  ///< The last gives the output.

  const Shape& shape_at(int layer) const {
    return layer == Layer::network_input ? input : layers[layer].output;
  }

  /// Whether a backward pass for the weights reaches each layer: it or one before it has some.
  std::vector<bool> trains_through() const {
    std::vector<bool> reached;
    reached.reserve(layers.size());
    for (const Layer& layer : layers) {
      reached.push_back(!layer.parameters.empty() ||
                        std::any_of(layer.inputs.begin(), layer.inputs.end(),
                                    [&](int from) { return from >= 0 && reached[from]; }));
    }
    return reached;
  }
};

struct Model {
  /// A GAN's networks. Any other model has only the first.
  static constexpr std::size_t discriminator = 0;
  static constexpr std::size_t generator = 1;

  Task task = Task::Classification;
  bool takes_table = false;
  std::vector<Parameter> parameters;
  std::vector<Network> networks;

  /// Those that have parameters, network by network.
  std::vector<const Layer*> trained_layers() const {
    std::vector<const Layer*> found;
    for (const Network& network : networks) {
      for (const Layer& layer : network.layers) {
        if (!layer.parameters.empty()) found.push_back(&layer);
      }
    }
    return found;
  }

  Index trained_values() const {
    Index count = 0;
    for (const Parameter& parameter : parameters) {
      if (parameter.is_trained()) count += parameter.shape.elements();
    }
    return count;
  }
};

}  // namespace mantissa
