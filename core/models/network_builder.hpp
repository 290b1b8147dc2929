// Builds a network layer by layer, with PyTorch's parameter names, shapes and initial values.
#pragma once

#include "core/graph/model.hpp"

namespace mantissa {

/// Whose initial weights a model takes: those of `torch.nn`'s layers, or of a known model.
enum class InitScheme : std::uint8_t { PyTorch, Dcgan, ResNet, EfficientNet };

struct ConvOptions {
  Index outputs = 0;
  Window window;
  Index groups = 1;
  bool bias = true;
  bool transposed = false;
  Index output_padding = 0;
};

/// Channels first, as PyTorch writes it: `64×56×56`, or `512` for one pixel.
std::string shape_text(const Shape& shape);

/// Each layer takes the output of the one before it. A layer that does not suit its input throws
/// `InputError`, with a clause that says why.
class NetworkBuilder {
 public:
  /// An output that later layers may come back to.
  struct Point {
    int layer = Layer::network_input;
    bool is_flat = false;  ///< It keeps an image's layout, which only a linear layer allows for.
  };

  static constexpr Index max_layers = 3000;
  static constexpr Index max_extent = Index{1} << 20;

  /// Adds a network to `model`.
  NetworkBuilder(Model& model, std::string name, Shape input, InitScheme scheme);

  const Shape& shape() const { return network().shape_at(point_.layer); }
  Point mark();
  void return_to(Point point) { point_ = point; }

  void linear(const std::string& key, Index outputs, bool bias);
  void conv(const std::string& key, const ConvOptions& options);
  void batch_norm(const std::string& key, double epsilon, double momentum);
  void activation(const std::string& key, Activation kind);
  /// `kind` is `MaxPool` or `WindowMean`.
  void pool(const std::string& key, LayerKind kind, Window window);
  void average_pool(const std::string& key);
  void flatten() { point_.is_flat = shape().h * shape().w > 1; }
  void add(const std::string& key, Point other);
  /// Multiplies each channel of `image` by the present output's.
  void gate(const std::string& key, Point image);

 private:
  Network& network() const { return model_.networks[network_]; }
  Layer& add_layer(const std::string& key, LayerKind kind, std::string_view title, Shape output,
                   Window window = {});
  void add_parameter(std::string_view name, Role role, Shape shape, std::vector<Index> torch_shape,
                     Initialiser initialiser);
  Shape image() const;
  Shape windowed(Window window, Index channels) const;

  Model& model_;
  std::size_t network_;
  InitScheme scheme_;
  Point point_;
  bool last_is_marked_ = false;
};

}  // namespace mantissa
