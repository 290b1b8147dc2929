// The cases of embedding, layer and RMS norm, softmax and attention.
#include "core/backend/self_test/op_cases.hpp"

namespace mantissa {
namespace {

Claim add_rows(OpCase& ops, Index rows, Index width, double size) {
  const Shape shape{rows, 1, 1, width};
  return {ops.tensor(shape, ops.type(), -size, size), ops.tensor(shape), ops.tensor(shape),
          ops.tensor(shape)};
}

/// With one row that sees no key.
Strided attention_mask(OpCase& ops, const AttentionCase& sizes) {
  const bool is_boolean = sizes.mask == AttentionCase::Mask::Boolean;
  const Index each = sizes.queries * sizes.keys;
  const TensorId id =
      ops.tensor({.c = sizes.batch * each}, is_boolean ? DType::U8 : ops.wide(), 0, 2);
  std::fill_n(ops.values(id).begin(), sizes.keys + 1, is_boolean ? 0 : -HUGE_VAL);
  return {id, {each, 0, sizes.keys, 1}};
}

}  // namespace

Claims add_embedding(OpCase& ops, Index entries, Index tokens, Index width) {
  const Shape table{entries, 1, 1, width};
  const Claim ends{ops.tensor(table), ops.tensor(table), ops.tensor({tokens, 1, 1, width}),
                   ops.tensor({tokens, 1, 1, width})};
  const TensorId indices = ops.tensor({.c = tokens}, DType::I32, 0, static_cast<double>(entries));
  ops.add(op::Embed{ends.x, indices, ends.y});
  ops.add(op::EmbedBackward{indices, ends.dy, ends.dx});
  ops.add(op::EmbedBackward{indices, ends.dy, ops.tensor(table), 1});
  return {ends};
}

Claims add_row_norm(OpCase& ops, Index rows, Index width, bool subtracts_mean, bool has_weight) {
  const Claim ends = add_rows(ops, rows, width, 2);
  const auto term = [&](bool is_there) {
    return is_there ? ops.tensor({.c = width}, ops.wide(), 0.2, 1) : no_tensor;
  };
  const bool has_bias = has_weight && subtracts_mean;
  const op::RowNormTerms terms{term(has_weight), term(has_bias), subtracts_mean, 1e-3};
  const op::RowNormBackward back{terms, ends.x, ends.dy, ends.dx, term(has_weight), term(has_bias)};
  ops.add(op::RowNorm{terms, ends.x, ends.y});
  ops.add(back);
  Claims claims{ends};
  if (has_weight) claims.push_back({terms.gamma, back.dgamma, ends.y, ends.dy});
  if (has_bias) claims.push_back({terms.beta, back.dbeta, ends.y, ends.dy});
  return claims;
}

Claims add_softmax(OpCase& ops, Index rows, Index width, bool is_log) {
  const Claim ends = add_rows(ops, rows, width, 3);
  ops.add(op::Softmax{ends.x, ends.y, is_log});
  ops.add(op::SoftmaxBackward{ends.y, ends.dy, ends.dx, is_log});
  return {ends};
}

Claims add_attention(OpCase& ops, const AttentionCase& sizes) {
  using Mask = AttentionCase::Mask;
  const auto& [batch, heads, key_heads, queries, keys, depth, value_depth, mask, dropout,
               is_batch_first] = sizes;
  const AxisOrder split = is_batch_first ? AxisOrder{0, 2, 1, 3} : AxisOrder{2, 0, 1, 3};
  const auto pair = [&](const std::vector<Index>& extents, const AxisOrder& order) {
    return std::array{ops.strided(extents, order), ops.strided(extents, order)};
  };
  const auto q = pair({batch, heads, queries, depth}, split);
  const auto k = pair({batch, key_heads, keys, depth}, split);
  const auto v = pair({batch, key_heads, keys, value_depth}, {});
  const auto y = pair({batch, heads, queries, value_depth}, split);
  const op::AttentionTerms terms{batch,
                                 heads,
                                 key_heads,
                                 queries,
                                 keys,
                                 depth,
                                 value_depth,
                                 3 / std::sqrt(static_cast<double>(depth)),
                                 mask == Mask::Causal,
                                 q[0],
                                 k[0],
                                 v[0],
                                 y[0],
                                 ops.tensor({.c = batch * heads * queries}, ops.wide()),
                                 mask >= Mask::Boolean ? attention_mask(ops, sizes) : Strided(),
                                 {dropout, dropout > 0 ? ops.clock({3}) : no_tensor, 2, 9}};
  ops.add(op::Attention{terms});
  ops.add(op::AttentionBackward{terms, y[1], q[1], k[1], v[1]});
  Claims claims;
  for (const auto& [x, dx] : {q, k, v})
    claims.push_back({x.tensor, dx.tensor, y[0].tensor, y[1].tensor});
  return claims;
}

std::vector<OpFamily> transformer_op_families() {
  using Mask = AttentionCase::Mask;
  OpFamily norms{"layer_norm", {}};
  OpFamily softmax{"softmax", {}};
  for (const Shape size :
       {Shape{.n = 20, .c = 64}, Shape{.n = 3, .c = 5}, Shape{.n = 33, .c = 777}}) {
    for (const bool variant : {true, false}) {
      norms.cases.emplace_back(
          [=](OpCase& ops) { add_row_norm(ops, size.n, size.c, variant, size.c > 5); });
      softmax.cases.emplace_back([=](OpCase& ops) { add_softmax(ops, size.n, size.c, !variant); });
    }
  }
  OpFamily attention{"attention", {}};
  for (const AttentionCase& sizes :
       {AttentionCase{1, 2, 2, 64, 64, 16, 16, Mask::Causal},
        AttentionCase{2, 1, 1, 70, 70, 12, 12, Mask::Causal}, AttentionCase{3, 3, 1, 17, 40, 8, 24},
        AttentionCase{1, 1, 1, 130, 130, 64, 64, Mask::Causal},
        AttentionCase{2, 4, 2, 9, 35, 7, 5, Mask::Boolean},
        AttentionCase{2, 1, 1, 37, 6, 40, 70, Mask::Added, 0.25},
        AttentionCase{3, 2, 2, 20, 20, 16, 16, Mask::None, 0, false},
        AttentionCase{1, 2, 1, 1, 3, 1, 2}})
    attention.cases.emplace_back([=](OpCase& ops) { add_attention(ops, sizes); });
  return {{"embedding",
           {[](OpCase& ops) { add_embedding(ops, 20, 70, 64); },
            [](OpCase& ops) { add_embedding(ops, 9, 5, 301); }}},
          norms,
          softmax,
          attention};
}

}  // namespace mantissa
