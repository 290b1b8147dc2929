#include "core/compile/retarget.hpp"

#include <ranges>
#include <utility>

#include "core/backend/attention_problem.hpp"
#include "core/graph/layout.hpp"

namespace mantissa {
namespace {

struct WalkAxis {
  Index extent, stride;
};

/// The fastest axis comes first.
std::optional<Walk> walk_along(const std::vector<WalkAxis>& axes, Index offset) {
  if (std::ssize(axes) > max_rank) return std::nullopt;
  Dims extents;
  Strided strided{.offset = offset};
  for (const auto& [extent, stride] : std::views::reverse(axes)) {
    extents.push_back(extent);
    strided.strides.push_back(stride);
  }
  return Walk(extents, row_major_order(axes.size()), strided);
}

/// Takes the fastest `extent` positions off a walk. Gives their stride, if they have just one.
std::optional<Index> take_axis(Walk& walk, Index extent) {
  if (walk.extents[0] % extent != 0) return std::nullopt;
  const Index stride = walk.strides[0];
  walk.extents[0] /= extent;
  walk.strides[0] *= extent;
  if (walk.extents[0] == 1 && walk.rank > 1) {
    std::shift_left(walk.extents.begin(), walk.extents.end(), 1);
    std::shift_left(walk.strides.begin(), walk.strides.end(), 1);
    --walk.rank;
  }
  return stride;
}

/// The walk that comes to `outer.at(inner.at(position))`, if `inner` visits all of `outer` once.
std::optional<Walk> composed(const Walk& inner, Walk outer) {
  if (inner.count() != outer.count()) return std::nullopt;
  const AxisOrder order = memory_order(std::span(inner.strides).first(inner.rank));
  std::vector<std::vector<WalkAxis>> pieces(order.size());
  Index visited = 1;
  for (const std::size_t axis : std::views::reverse(order)) {
    if (inner.strides.at(axis) != visited) return std::nullopt;
    visited *= inner.extents.at(axis);
    for (Index left = inner.extents.at(axis); left > 1;) {
      const Index piece = std::min(left, outer.extents[0]);
      const std::optional<Index> stride = take_axis(outer, piece);
      if (!stride || left % piece != 0) return std::nullopt;
      pieces[axis].push_back({piece, *stride});
      left /= piece;
    }
  }
  std::vector<WalkAxis> axes;
  for (const std::vector<WalkAxis>& some : pieces)
    axes.insert(axes.end(), some.begin(), some.end());
  return walk_along(axes, outer.offset);
}

/// Whether each row of 16-bit values begins where cuDNN needs it to. It takes no broadcast axis.
bool is_aligned(const Strided& heads) {
  constexpr Index values = AttentionProblem::alignment / 2;
  return heads.offset % values == 0 &&
         std::all_of(heads.strides.begin(), heads.strides.end() - 1,
                     [](Index stride) { return stride > 0 && stride % values == 0; });
}

/// Each `relocate` leaves an operand as it is if it is another tensor, or if it cannot be moved.
class Retargeter {
 public:
  Retargeter(const Program& program, const Relocation& relocation)
      : program_(program), relocation_(relocation) {}

  bool is_from(TensorId id) const { return program_.storage_of(id) == relocation_.from; }

  void relocate(op::AttentionTerms& of) const {
    relocate(of.q, {of.batch, of.heads, of.queries, of.depth});
    relocate(of.k, {of.batch, of.key_heads, of.keys, of.depth});
    relocate(of.v, {of.batch, of.key_heads, of.keys, of.value_depth});
    relocate(of.y, {of.batch, of.heads, of.queries, of.value_depth});
  }

  void relocate(op::AttentionBackward& op) const {
    op::AttentionTerms& of = op.terms;
    relocate(of);
    relocate(op.dq, {of.batch, of.heads, of.queries, of.depth});
    relocate(op.dk, {of.batch, of.key_heads, of.keys, of.depth});
    relocate(op.dv, {of.batch, of.key_heads, of.keys, of.value_depth});
    relocate(op.dy, {of.batch, of.heads, of.queries, of.value_depth});
  }

  void relocate(op::MatMul& op) const {
    relocate(op.a, op.a_walk, op.transpose_a, {op.batches, op.rows, op.depth});
    relocate(op.b, op.b_walk, op.transpose_b, {op.batches, op.depth, op.columns});
    bool is_transposed = false;
    relocate(op.out, op.out_walk, is_transposed, {op.batches, op.rows, op.columns});
    if (!is_transposed) return;
    // The same sums, stored transposed: (a b)' = b' a'.
    std::swap(op.a, op.b);
    std::swap(op.a_walk, op.b_walk);
    std::swap(op.rows, op.columns);
    op.transpose_a = !std::exchange(op.transpose_b, !op.transpose_a);
  }

 private:
  void relocate(Strided& heads, const Dims& extents) const {
    if (heads.tensor == no_tensor || !is_from(heads.tensor)) return;
    std::optional<Walk> walk =
        composed(Walk(extents, row_major_order(extents.size()), heads), relocation_.walk);
    if (!walk) return;
    Strided moved{relocation_.to, heads.strides, walk->offset};
    for (std::size_t axis = extents.size(); axis-- > 0;) {
      if (extents[axis] == 1) continue;
      const std::optional<Index> stride = take_axis(*walk, extents[axis]);
      if (!stride) return;
      moved.strides[axis] = *stride;
    }
    // cuDNN's attention is worth a copy.
    if (moved.strides.back() == 1 && (is_aligned(moved) || !is_aligned(heads)))
      heads = std::move(moved);
  }

  void relocate(TensorId& tensor, std::optional<Walk>& own, bool& is_transposed,
                const Dims& extents) const {
    if (!is_from(tensor)) return;
    const Walk whole(Dims{numel(extents)}, {0}, {.strides = {1}});
    std::optional<Walk> walk = composed(own.value_or(whole), relocation_.walk);
    if (!walk) return;
    const Index lines = extents[is_transposed ? 2 : 1];
    const Index width = extents[is_transposed ? 1 : 2];
    // The strides within a line and between lines. What is left finds each matrix's first element.
    Walk firsts = *walk;
    const std::optional<Index> within = take_axis(firsts, width);
    const std::optional<Index> between = take_axis(firsts, lines);
    if (!within || !between) return;
    if (*within != 1 && width > 1) {
      std::vector<WalkAxis> axes{{lines, 1}, {width, *within}};
      for (int axis = 0; axis < firsts.rank; ++axis)
        axes.push_back({firsts.extents.at(axis), firsts.strides.at(axis)});
      walk = walk_along(axes, firsts.offset);
      if (!walk || (*between != 1 && lines > 1)) return;
      is_transposed = !is_transposed;
    }
    tensor = relocation_.to;
    own = walk;
  }

  const Program& program_;
  const Relocation& relocation_;
};

}  // namespace

std::optional<Op> retargeted(const Program& program, Op op, const Relocation& relocation) {
  const Retargeter retargeter(program, relocation);
  if (auto* forward = std::get_if<op::Attention>(&op)) retargeter.relocate(forward->terms);
  if (auto* backward = std::get_if<op::AttentionBackward>(&op)) retargeter.relocate(*backward);
  if (auto* matmul = std::get_if<op::MatMul>(&op); matmul != nullptr && matmul->batches > 1)
    retargeter.relocate(*matmul);
  const Access access = access_of(op);
  const auto is_left = [&](TensorId id) { return retargeter.is_from(id); };
  if (std::ranges::any_of(access.reads, is_left) || std::ranges::any_of(access.writes, is_left))
    return std::nullopt;
  return op;
}

}  // namespace mantissa
