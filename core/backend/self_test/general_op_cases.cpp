// The cases of the ops that take any strides, and of those that fetch by number.
#include "core/backend/self_test/op_cases.hpp"

namespace mantissa {
namespace {

using Extents = std::vector<Index>;

/// Gaps, offsets, broadcasts, constants and integers, with and without whole vectors.
void add_strided_copies(OpCase& ops, Index width) {
  const Extents extents{3, 5, width};
  Strided part = ops.strided({3, 7, 2 * width});
  part.offset = 3 * width;
  Strided row = ops.strided({width});
  row.strides = {0, 0, 1};
  Strided column = ops.strided({5});
  column.strides = {0, 1, 0};
  const auto of_type = [&](DType type, double high) {
    return Strided{ops.tensor({.c = 15 * width}, type, 0, high), row_major_strides(extents)};
  };
  ops.add(op::Map{Function::Copy, extents, part, {ops.strided(extents, {2, 0, 1}), {}, {}}});
  ops.add(op::Map{
      Function::Clamp, extents, ops.strided(extents), {part, Strided::of_constant(-0.5), row}});
  ops.add(op::Map{
      Function::Multiply, extents, ops.strided(extents), {of_type(ops.wide(), 1), column, {}}});
  ops.add(op::Map{Function::Less, extents, of_type(DType::U8, 9), {row, column, {}}});
  ops.add(op::Map{Function::Add,
                  extents,
                  of_type(DType::I32, 9),
                  {of_type(DType::I32, 70'000), Strided::of_constant(3), {}}});
  ops.add(op::Map{Function::Where,
                  extents,
                  ops.strided(extents),
                  {of_type(DType::U8, 2), part, Strided::of_constant(-HUGE_VAL)}});
}

void add_maximum(OpCase& ops) {
  Strided out = ops.strided({4, 1, 6});
  out.strides[1] = 0;
  for (const AxisOrder& order : {AxisOrder{0, 1, 2}, AxisOrder{2, 0, 1}})
    ops.add(op::Reduce{op::Reduction::Max, {4, 37, 6}, ops.strided({4, 37, 6}, order), out});
}

void add_augmentation(OpCase& ops) {
  const Shape shape{9, 8, 11, 3};
  for (const DType type : {DType::U8, ops.wide()})
    ops.add(op::Augment{ops.tensor(shape, type, 1, 200), ops.tensor(shape, type, 1, 200),
                        ops.clock({7}), 5, true, 2});
}

}  // namespace

Claims add_function(OpCase& ops, Function function) {
  const Extents extents{5, 3, 44};
  const bool needs_positive = function == Function::Log || function == Function::Power;
  const std::array operands{
      ops.strided(extents, {}, needs_positive ? 0.5 : -2, 2),
      ops.strided(extents, {1, 0, 2}, function == Function::Clamp ? -1.5 : 0.25,
                  function == Function::Clamp ? -0.5 : 1.5),
      ops.strided(extents, {}, 0.25, 1.5)};
  std::vector<double>& first = ops.values(operands[0].tensor);
  for (std::size_t i = 0; function == Function::Where && i < first.size(); i += 3) first[i] = 0;
  const Strided y = ops.strided(extents);
  const Strided dy = ops.strided(extents);
  ops.add(op::Map{function, extents, y, operands});
  Claims claims;
  for (int operand = 0; operand < std::ssize(operands); ++operand) {
    if (info(function).gradient_reads.at(operand) == "-") continue;
    const Strided dx{ops.strided(extents).tensor, operands.at(operand).strides};
    ops.add(op::Map{function, extents, dx, operands, operand, dy});
    claims.push_back({operands.at(operand).tensor, dx.tensor, y.tensor, dy.tensor});
  }
  return claims;
}

Claims add_broadcast_sum(OpCase& ops, const Extents& extents, const Extents& kept) {
  const auto few = [&] {
    Strided values = ops.strided(kept);
    for (std::size_t axis = 0; axis < kept.size(); ++axis)
      values.strides[axis] *= kept[axis] > 1 ? 1 : 0;
    return values;
  };
  const std::array large{ops.strided(extents), ops.strided(extents)};
  const std::array small{few(), few()};
  ops.add(op::Reduce{op::Reduction::Sum, extents, large[0], small[0], 0.25});
  ops.add(
      op::Map{Function::Multiply, extents, large[1], {small[1], Strided::of_constant(0.25), {}}});
  return {{large[0].tensor, large[1].tensor, small[0].tensor, small[1].tensor}};
}

// Three places become four, one of which sums nothing.
Claims add_resampling(OpCase& ops, Index outer, Index inner) {
  const auto table = [&](const std::vector<double>& values) {
    const TensorId id = ops.tensor({.c = std::ssize(values)}, DType::F64);
    ops.values(id) = values;
    return id;
  };
  const Claim ends{ops.tensor({outer, 1, 3, inner}), ops.tensor({outer, 1, 3, inner}),
                   ops.tensor({outer, 1, 4, inner}), ops.tensor({outer, 1, 4, inner})};
  ops.add(op::Resample{ends.x, table({0, 1, 3, 3, 4, 2, 1, 0, 0.25, 1, 0.75, 0, -2}), ends.y, outer,
                       3, 4, inner});
  ops.add(op::Resample{ends.dy, table({0, 2, 3, 4, 1, 0.25, 3, -2, 1, 0.75, 0, 1}), ends.dx, outer,
                       4, 3, inner});
  return {ends};
}

// Its gradient lies in another order, and must still meet the same mask.
Claims add_dropout(OpCase& ops) {
  const Extents extents{6, 9, 20};
  const op::DropoutMask mask{0.3, ops.clock({12}), 4, 17};
  const Strided x = ops.strided(extents);
  const Strided dx = ops.strided(extents);
  const Strided y = ops.strided(extents, {0, 2, 1});
  const Strided dy = ops.strided(extents, {0, 2, 1});
  ops.add(op::Dropout{mask, extents, x, y});
  ops.add(op::Dropout{mask, extents, dy, dx});
  ops.add(op::Dropout{mask, extents, Strided::of_constant(1), ops.strided(extents)});
  return {{x.tensor, dx.tensor, y.tensor, dy.tensor}};
}

std::vector<OpFamily> general_op_families() {
  OpFamily pointwise{"pointwise",
                     {[](OpCase& ops) { add_strided_copies(ops, 1200); },
                      [](OpCase& ops) { add_strided_copies(ops, 7); }}};
  for (std::size_t function = 0; function < function_table.size(); ++function)
    pointwise.cases.emplace_back(
        [=](OpCase& ops) { add_function(ops, static_cast<Function>(function)); });
  OpFamily reduction{"reduction", {}};
  for (const auto& [extents, kept] : {std::pair<Extents, Extents>{{16, 9, 300}, {1, 9, 300}},
                                      {{5, 70, 3}, {5, 1, 3}},
                                      {{30, 700}, {30, 1}},
                                      {{7, 3, 50}, {1, 3, 1}},
                                      {{40, 130}, {1, 1}}})
    reduction.cases.emplace_back(
        [all = extents, few = kept](OpCase& ops) { add_broadcast_sum(ops, all, few); });
  reduction.cases.emplace_back(add_maximum);
  return {pointwise,
          reduction,
          {"resample",
           {[](OpCase& ops) { add_resampling(ops, 50, 130); },
            [](OpCase& ops) { add_resampling(ops, 70, 1); }}},
          {"dropout", {[](OpCase& ops) {
             add_dropout(ops);
             add_augmentation(ops);
           }}}};
}

}  // namespace mantissa
