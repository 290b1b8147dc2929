// The cases that every back end must pass, in the tests and in `mantissa-cli doctor`.
#pragma once

#include "core/backend/self_test/op_case.hpp"

namespace mantissa {

inline constexpr auto all_activations = [] {
  std::array<Activation, activation_names.size()> all{};
  for (std::size_t kind = 0; kind < all.size(); ++kind)
    all.at(kind) = static_cast<Activation>(kind);
  return all;
}();

/// A gradient that a layer's ops claim: dx, for the sum of y times dy.
struct Claim {
  TensorId x, dx, y, dy;
};
using Claims = std::vector<Claim>;

// Each adds a layer's forward and backward ops. The first claim is about the layer's input.
Claims add_linear(OpCase& ops, Index rows, Index inputs, Index outputs);
Claims add_convolution(OpCase& ops, Shape input, Index filters, Window window, Index groups = 1);
Claims add_depthwise(OpCase& ops, Shape input, Window window);
Claims add_window_mean(OpCase& ops, Shape input, Window window);
Claims add_bias(OpCase& ops, Shape shape);
Claims add_gate(OpCase& ops, Shape shape);
Claims add_activation(OpCase& ops, Shape shape, Activation kind);
Claims add_batch_norm(OpCase& ops, Shape shape, Activation kind, DType parameters);
Claims add_max_pool(OpCase& ops, Shape input, Window window);
Claims add_average_pool(OpCase& ops, Shape input);
Claims add_losses(OpCase& ops, Index rows, Index width, double smoothing = 0);
Claims add_batched_matmul(OpCase& ops, Index batches, Index rows, Index columns, Index depth);

Claims add_function(OpCase& ops, Function function);
Claims add_broadcast_sum(OpCase& ops, const std::vector<Index>& extents,
                         const std::vector<Index>& kept);
Claims add_resampling(OpCase& ops, Index outer, Index inner);
Claims add_dropout(OpCase& ops);

Claims add_embedding(OpCase& ops, Index entries, Index tokens, Index width);
Claims add_row_norm(OpCase& ops, Index rows, Index width, bool subtracts_mean,
                    bool has_weight = true);
Claims add_softmax(OpCase& ops, Index rows, Index width, bool is_log);

struct AttentionCase {
  enum class Mask : std::uint8_t { None, Causal, Boolean, Added };

  Index batch, heads, key_heads, queries, keys, depth, value_depth;
  Mask mask = Mask::None;
  double dropout = 0;
  bool is_batch_first = true;  ///< In memory. `nn.MultiheadAttention` has its positions first.
};

Claims add_attention(OpCase& ops, const AttentionCase& sizes);

struct OpFamily {
  using Builder = std::function<void(OpCase&)>;

  std::string name;
  std::vector<Builder> cases;  ///< The first is the most like a real model's.
};

std::vector<OpFamily> op_families();

/// Those of the general ops, of transformers and of packed formats, which are among them.
std::vector<OpFamily> general_op_families();
std::vector<OpFamily> transformer_op_families();
std::vector<OpFamily> packed_op_families();

}  // namespace mantissa
