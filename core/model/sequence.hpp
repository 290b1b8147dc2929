// Builds a network layer by layer, numbering and initialising them as `torch.nn.Sequential` does.
#pragma once

#include <optional>

#include "core/model/model.hpp"

namespace mantissa {

class Sequence {
 public:
  /// Adds a network to `model`. `filters` replaces the default initialiser of its convolutions.
  Sequence(Model& model, std::string name, Shape input,
           std::optional<Initialiser> filters = std::nullopt);

  Sequence& linear(Index outputs);
  Sequence& conv(Index outputs, Window window);
  Sequence& conv_transpose(Index outputs, Window window);
  Sequence& batch_norm();
  Sequence& activation(Activation kind);
  Sequence& max_pool(Window window);
  Sequence& average_pool();
  /// Only takes a number: a linear layer's weights are stored to match its input's layout.
  Sequence& flatten();

 private:
  std::vector<Layer>& layers() { return model_.networks[network_].layers; }
  void add_layer(LayerKind kind, std::string_view title, Shape output, Window window = {});
  void add_parameter(std::string_view name, Role role, Shape shape, std::vector<Index> torch_shape,
                     Initialiser initialiser);
  void add_filter(Index outputs, Index inputs, Window window);
  Shape windowed(Window window, Index channels) const;

  Model& model_;
  std::size_t network_;
  std::string prefix_;
  Shape shape_;
  std::optional<Initialiser> filters_;
  int number_ = -1;
};

}  // namespace mantissa
