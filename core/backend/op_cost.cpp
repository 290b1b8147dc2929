#include "core/backend/op_cost.hpp"

namespace mantissa {
namespace {

double count_of(const Shape& shape) {
  return static_cast<double>(shape.elements());
}

}  // namespace

OpCost cost_of(const Program& program, const Op& op) {
  constexpr std::array families{
      "elementwise", "elementwise", "elementwise", "linear",     "broadcast",   "broadcast",
      "broadcast",   "broadcast",   "convolution", "depthwise",  "elementwise", "elementwise",
      "batch_norm",  "batch_norm",  "batch_norm",  "batch_norm", "pooling",     "pooling",
      "pooling",     "pooling",     "loss",        "update",     "pointwise",   "reduction",
      "resample",    "dropout",     "dropout",     "embedding",  "embedding",   "layer_norm",
      "layer_norm",  "softmax",     "softmax",     "attention",  "attention",   "quantize",
      "quantize",    "quantize",    "elementwise", "elementwise"};
  static_assert(families.size() == std::variant_size_v<Op>);
  constexpr std::array results{"_output", "_input", "_filter"};
  const Access access = access_of(op);
  OpCost cost{
      families.at(op.index()), 0,
      static_cast<double>(program.bytes_of(access.reads) + program.bytes_of(access.writes))};
  const auto add_convolution = [&](const auto* convolution) {
    if (convolution == nullptr || convolution->filter == no_tensor) return;
    cost.family += results.at(static_cast<std::size_t>(convolution->result));
    cost.flops = 2 * count_of(program[convolution->output].shape) *
                 count_of(program[convolution->filter].shape.with_batch(1));
  };
  add_convolution(std::get_if<op::Convolve>(&op));
  add_convolution(std::get_if<op::Depthwise>(&op));
  if (const auto* matmul = std::get_if<op::MatMul>(&op)) {
    cost.flops = 2 * count_of({matmul->rows, matmul->columns, matmul->depth, matmul->batches});
    // A view is only a part of its tensor.
    const auto bytes_of = [&](TensorId id, const std::optional<Walk>& walk) {
      return walk ? walk->count() * size_of(program[id].type) : program[id].bytes();
    };
    if (matmul->batches > 1) {
      cost.bytes = static_cast<double>(bytes_of(matmul->a, matmul->a_walk) +
                                       bytes_of(matmul->b, matmul->b_walk) +
                                       bytes_of(matmul->out, matmul->out_walk));
    }
  }
  // The backward pass computes the scores again, so it takes five matmuls to the forward's two.
  const auto add_attention = [&](const auto* attention, double passes) {
    if (attention == nullptr) return;
    const op::AttentionTerms& terms = attention->terms;
    cost.flops = passes * (terms.is_causal ? 1 : 2) *
                 count_of({terms.batch * terms.heads, terms.queries, terms.keys,
                           terms.depth + terms.value_depth});
  };
  add_attention(std::get_if<op::Attention>(&op), 1);
  add_attention(std::get_if<op::AttentionBackward>(&op), 2.5);
  return cost;
}

}  // namespace mantissa
