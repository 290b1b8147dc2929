#include "core/backend/attention_problem.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/base/machine.hpp"

namespace mantissa {
namespace {

using Matrices = AttentionProblem::Matrices;

constexpr Index half_bytes = 2;
constexpr Index aligned_halves = AttentionProblem::alignment / half_bytes;

Matrices matrices_of(const Strided& of, const std::array<Index, 4>& extents) {
  Matrices matrices{of.tensor, of.offset, extents, {}};
  std::copy(of.strides.begin(), of.strides.end(), matrices.strides.begin());
  Index span = 0;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    Index& stride = matrices.strides.at(axis);
    if (extents.at(axis) == 1) stride = std::max<Index>(span, 1);
    span = std::max(span, stride * extents.at(axis));
  }
  return matrices;
}

bool lies_as_engines_need(const Matrices& matrices) {
  constexpr Index max_depth = 128;  // Only Hopper's gradient goes beyond it.
  const auto is_aligned = [](Index values) { return values % aligned_halves == 0; };
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Index stride = matrices.strides.at(axis);
    if (stride <= 0 || !is_aligned(stride) ||
        stride * matrices.extents.at(axis) > std::numeric_limits<std::int32_t>::max())
      return false;
  }
  const Index depth = matrices.extents[3];
  return is_aligned(matrices.offset) && is_aligned(depth) && depth <= max_depth &&
         matrices.strides[3] == 1 && matrices.extents[2] > 1;
}

}  // namespace

std::optional<AttentionProblem> AttentionProblem::of(const Program& program, const Op& op) {
  const auto* forward = std::get_if<op::Attention>(&op);
  const auto* backward = std::get_if<op::AttentionBackward>(&op);
  if (forward == nullptr && backward == nullptr) return std::nullopt;
  const op::AttentionTerms& terms = forward != nullptr ? forward->terms : backward->terms;
  const std::array q{terms.batch, terms.heads, terms.queries, terms.depth};
  const std::array k{terms.batch, terms.key_heads, terms.keys, terms.depth};
  const std::array v{terms.batch, terms.key_heads, terms.keys, terms.value_depth};
  const std::array y{terms.batch, terms.heads, terms.queries, terms.value_depth};
  std::vector matrices{matrices_of(terms.q, q), matrices_of(terms.k, k), matrices_of(terms.v, v),
                       matrices_of(terms.y, y)};
  if (backward != nullptr) {
    matrices.insert(matrices.end(), {matrices_of(backward->dy, y), matrices_of(backward->dq, q),
                                     matrices_of(backward->dk, k), matrices_of(backward->dv, v)});
  }
  const DType type = program[terms.y.tensor].type;
  const bool has_one_type = std::all_of(matrices.begin(), matrices.end(), [&](const auto& each) {
    return program[each.tensor].type == type;
  });
  return AttentionProblem{terms, format_of(type), has_one_type, std::move(matrices)};
}

// cuDNN draws other numbers for dropout, and gives no zeros for a row that a mask hides whole.
bool AttentionProblem::suits_engines(const DeviceInfo& gpu) const {
  const bool is_ampere_or_later = gpu.is_native(Format::BF16);
  return is_ampere_or_later && has_one_type && (format == Format::FP16 || format == Format::BF16) &&
         terms.mask.tensor == no_tensor && terms.dropout.probability == 0 && terms.scale > 0 &&
         std::all_of(matrices.begin(), matrices.end(), lies_as_engines_need) &&
         environment("MANTISSA_CUDNN_ATTENTION") != "0";
}

// The deterministic gradient stores the scores' gradient in whole tiles, and each head's share of
// the gradients of keys and values that several heads read.
Index AttentionProblem::engine_bytes(Index examples) const {
  constexpr Index tile = 128;
  constexpr Index counters = 4096;
  if (!is_backward()) return counters;
  Index values = round_up(terms.queries, tile) * round_up(terms.keys, tile);
  if (terms.heads != terms.key_heads) values += terms.keys * (terms.depth + terms.value_depth);
  return round_up(examples * terms.heads * values * half_bytes, tensor_alignment) + counters;
}

Index AttentionProblem::part_within(Index bytes) const {
  constexpr Index max_grid_side = 65535;
  constexpr Index aligned_sums = alignment / Index{sizeof(float)};
  if (bytes < engine_bytes(1)) return 0;
  Index examples = std::min(terms.batch, max_grid_side / terms.heads);
  const Index each = engine_bytes(1) - engine_bytes(0);
  if (each > 0 && engine_bytes(examples) > bytes) examples = (bytes - engine_bytes(0)) / each;
  // Each part's log sums must start at an aligned address.
  const Index multiple = aligned_sums / std::gcd(aligned_sums, rows());
  return examples == terms.batch ? examples : examples / multiple * multiple;
}

AttentionProblem AttentionProblem::with_batch(Index examples) const {
  AttentionProblem part = *this;
  part.terms.batch = examples;
  for (Matrices& each : part.matrices) each.extents[0] = examples;
  return part;
}

}  // namespace mantissa
