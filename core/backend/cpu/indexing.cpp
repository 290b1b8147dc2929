// Ops that fetch rows by number: embeddings, resampling along an axis, and shifted images.
#include <utility>

#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/rows.hpp"

namespace mantissa::cpu {
namespace {

constexpr Range line(Index number, Index length) {
  return {number * length, (number + 1) * length};
}

}  // namespace

template <class T>
void IndexingKernels<T>::run(Context& context, const op::Resample& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const Chunks lines = whole_units(y.shape, op.inner);
  const auto staging = context.take_lanes<T>(lines.tasks, op.inner);
  const auto sums = context.take_lanes<T>(lines.tasks, op.inner);
  if (context.measuring()) return;

  const double* starts = context.view<double>(op.table).direct();
  const double* pairs = starts + op.to + 1;
  lines.run(context.pool(), [&](Range range, Index lane) {
    const Index outer = range.begin / op.inner / op.to;
    const Index row = range.begin / op.inner % op.to;
    T* sum = y.target(range, sums[lane]);
    std::fill_n(sum, op.inner, T{0});
    for (auto pair = static_cast<Index>(starts[row]); pair < static_cast<Index>(starts[row + 1]);
         ++pair) {
      const T* values = x.read(
          line(outer * op.from + static_cast<Index>(pairs[2 * pair]), op.inner), staging[lane]);
      const auto weight = static_cast<T>(pairs[2 * pair + 1]);
#pragma omp simd
      for (Index i = 0; i < op.inner; ++i) sum[i] += weight * values[i];
    }
    y.store(range, sum);
  });
}

template <class T>
void IndexingKernels<T>::run(Context& context, const op::Augment& op) {
  if (context.measuring()) return;
  const Shape shape = context.tensor(op.x).shape;
  const Index pixel_bytes = shape.c * size_of(context.tensor(op.x).type);
  const auto step = static_cast<Index>(context.clock(op.clock)->step);
  const std::byte* from = context.address(op.x);
  context.pool().run(shape.n, [&](Index image, Index /*lane*/) {
    const auto [down, across, is_flipped] = op.move_of(step, image);
    std::byte* to = context.address(op.y) + image * shape.h * shape.w * pixel_bytes;
    for (Index row = down; row < shape.h + down; ++row) {
      for (Index place = 0; place < shape.w; ++place, to += pixel_bytes) {
        const Index column = (is_flipped ? shape.w - 1 - place : place) + across;
        if (row < 0 || row >= shape.h || column < 0 || column >= shape.w) {
          std::fill_n(to, pixel_bytes, std::byte{});
        } else {
          std::copy_n(from + ((image * shape.h + row) * shape.w + column) * pixel_bytes,
                      pixel_bytes, to);
        }
      }
    }
  });
}

template <class T>
void IndexingKernels<T>::run(Context& context, const op::Embed& op) {
  const auto table = context.view<T>(op.table);
  const auto y = context.view<T>(op.y);
  const Index width = table.shape.c;
  const Chunks rows = whole_units(y.shape, width);
  const auto staging = context.take_lanes<T>(rows.tasks, width);
  if (context.measuring()) return;

  const auto* indices = reinterpret_cast<const std::int32_t*>(context.address(op.indices));
  rows.run(context.pool(), [&](Range row, Index lane) {
    const Index index = indices[row.begin / width];
    if (index >= 0 && index < table.shape.pixels())
      return y.store(row, table.read(line(index, width), staging[lane]));
    std::fill_n(staging[lane], width, std::numeric_limits<T>::quiet_NaN());
    y.store(row, staging[lane]);
  });
}

// Each row of the table adds up its tokens in their order, so no two threads write to one place.
template <class T>
void IndexingKernels<T>::run(Context& context, const op::EmbedBackward& op) {
  const auto dy = context.view<T>(op.dy);
  const auto dtable = context.view<T>(op.dtable);
  const Index width = dtable.shape.c;
  const Index entries = dtable.shape.pixels();
  const Index tokens = dy.shape.elements() / width;
  const Chunks rows = whole_units(dtable.shape, width);
  auto* first_token = context.take<Index>(entries);
  auto* next_token = context.take<Index>(tokens);
  const auto staging = context.take_lanes<T>(rows.tasks, width);
  const auto sums = context.take_lanes<T>(rows.tasks, width);
  if (context.measuring()) return;

  const auto* indices = reinterpret_cast<const std::int32_t*>(context.address(op.indices));
  std::fill_n(first_token, entries, -1);
  for (Index token = tokens; token-- > 0;) {
    const Index index = indices[token];
    if (index >= 0 && index < entries && index != op.padding_row)
      next_token[token] = std::exchange(first_token[index], token);
  }
  rows.run(context.pool(), [&](Range row, Index lane) {
    T* sum = dtable.target(row, sums[lane]);
    std::fill_n(sum, width, T{0});
    for (Index token = first_token[row.begin / width]; token >= 0; token = next_token[token])
      add_to(sum, dy.read(line(token, width), staging[lane]), width);
    dtable.store(row, sum);
  });
}

template struct IndexingKernels<float>;
template struct IndexingKernels<double>;

}  // namespace mantissa::cpu
