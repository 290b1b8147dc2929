// Layer norm, RMS norm and softmax: ops over the channels of one position, which stay in cache.
#include <utility>

#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/row_math.hpp"
#include "core/backend/cpu/rows.hpp"

namespace mantissa::cpu {
namespace {

/// Writes x with a mean of zero and a variance of one. Returns the factor that gave that variance.
template <class T>
T standardise(const op::RowNormTerms& terms, const T* x, T* standard, Index width) {
  const auto count = static_cast<T>(width);
  const T mean =
      terms.subtracts_mean ? row_sum<T>(width, [=](Index c) { return x[c]; }) / count : 0;
  const T variance =
      row_sum<T>(width, [=](Index c) { return (x[c] - mean) * (x[c] - mean); }) / count;
  const T factor = 1 / std::sqrt(variance + static_cast<T>(terms.epsilon));
#pragma omp simd
  for (Index c = 0; c < width; ++c) standard[c] = (x[c] - mean) * factor;
  return factor;
}

/// An absent one is `otherwise` throughout.
template <class T>
const T* take_term(Context& context, TensorId id, Index width, T otherwise) {
  T* values = context.take<T>(width);
  if (context.measuring()) return values;
  if (id == no_tensor) {
    std::fill_n(values, width, otherwise);
  } else {
    context.view<T>(id).load({0, width}, values);
  }
  return values;
}

}  // namespace

template <class T>
void RowKernels<T>::run(Context& context, const op::RowNorm& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const Index width = x.shape.c;
  const Chunks rows = whole_units(x.shape, width);
  const T* gamma = take_term<T>(context, op.terms.gamma, width, 1);
  const T* beta = take_term<T>(context, op.terms.beta, width, 0);
  const auto staging = context.take_lanes<T>(rows.tasks, width);
  if (context.measuring()) return;

  rows.run(context.pool(), [&](Range row, Index lane) {
    T* values = y.target(row, staging[lane]);
    standardise(op.terms, x.read(row, staging[lane]), values, width);
#pragma omp simd
    for (Index c = 0; c < width; ++c) values[c] = values[c] * gamma[c] + beta[c];
    y.store(row, values);
  });
}

template <class T>
void RowKernels<T>::run(Context& context, const op::RowNormBackward& op) {
  const auto x = context.view<T>(op.x);
  const auto dy = context.view<T>(op.dy);
  const auto dx = context.view<T>(op.dx);
  const Index width = x.shape.c;
  const Chunks rows = whole_units(x.shape, width);
  const bool sums_terms = op.dgamma != no_tensor || op.dbeta != no_tensor;
  const T* gamma = take_term<T>(context, op.terms.gamma, width, 1);
  const auto x_staging = context.take_lanes<T>(rows.tasks, width);
  const auto dy_staging = context.take_lanes<T>(rows.tasks, width);
  const auto totals = context.take_each<T>(sums_terms ? rows.tasks : 0, 2 * width);
  if (context.measuring()) return;

  const auto count = static_cast<T>(width);
  context.pool().run(rows.tasks, [&](Index task, Index lane) {
    T* sums = sums_terms ? totals[task] : nullptr;
    if (sums_terms) std::fill_n(sums, 2 * width, T{0});
    rows.for_each_in(task, [&](Range row) {
      T* standard = x_staging[lane];
      const T factor = standardise(op.terms, x.read(row, standard), standard, width);
      const T* gradient = dy.read(row, dy_staging[lane]);
      if (sums_terms) {
#pragma omp simd
        for (Index c = 0; c < width; ++c) sums[c] += gradient[c] * standard[c];
        add_to(sums + width, gradient, width);
      }
      const auto weighted = [=](Index c) { return gradient[c] * gamma[c]; };
      const T mean = op.terms.subtracts_mean ? row_sum<T>(width, weighted) / count : 0;
      const T along = row_sum<T>(width, [=](Index c) { return weighted(c) * standard[c]; }) / count;
      T* result = dx.target(row, standard);
#pragma omp simd
      for (Index c = 0; c < width; ++c)
        result[c] = factor * (weighted(c) - mean - standard[c] * along);
      dx.store(row, result);
    });
  });
  for (Index task = 1; sums_terms && task < rows.tasks; ++task)
    add_to(totals[0], totals[task], 2 * width);
  if (op.dgamma != no_tensor) context.view<T>(op.dgamma).store({0, width}, totals[0]);
  if (op.dbeta != no_tensor) context.view<T>(op.dbeta).store({0, width}, totals[0] + width);
}

template <class T>
void RowKernels<T>::run(Context& context, const op::Softmax& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const Index width = x.shape.c;
  const Chunks rows = whole_units(x.shape, width);
  const auto staging = context.take_lanes<T>(rows.tasks, width);
  const auto all_powers = context.take_lanes<T>(rows.tasks, width);
  if (context.measuring()) return;

  rows.run(context.pool(), [&](Range row, Index lane) {
    const T* logits = x.read(row, staging[lane]);
    T* powers = all_powers[lane];
    const T largest = row_max(logits, width);
    row_exp(logits, largest, powers, width);
    const T total = row_sum<T>(width, [=](Index c) { return powers[c]; });
    const T log_total = std::log(total);
    T* result = y.target(row, powers);
#pragma omp simd
    for (Index c = 0; c < width; ++c)
      result[c] = op.is_log ? logits[c] - largest - log_total : powers[c] / total;
    y.store(row, result);
  });
}

template <class T>
void RowKernels<T>::run(Context& context, const op::SoftmaxBackward& op) {
  const auto y = context.view<T>(op.y);
  const auto dy = context.view<T>(op.dy);
  const auto dx = context.view<T>(op.dx);
  const Index width = y.shape.c;
  const Chunks rows = whole_units(y.shape, width);
  const auto y_staging = context.take_lanes<T>(rows.tasks, width);
  const auto dy_staging = context.take_lanes<T>(rows.tasks, width);
  if (context.measuring()) return;

  rows.run(context.pool(), [&](Range row, Index lane) {
    const T* shares = y.read(row, y_staging[lane]);
    const T* gradient = dy.read(row, dy_staging[lane]);
    if (op.is_log) row_exp(std::exchange(shares, y_staging[lane]), T{0}, y_staging[lane], width);
    const bool is_log = op.is_log;
    const T total =
        row_sum<T>(width, [=](Index c) { return is_log ? gradient[c] : gradient[c] * shares[c]; });
    T* result = dx.target(row, dy_staging[lane]);
#pragma omp simd
    for (Index c = 0; c < width; ++c)
      result[c] = is_log ? gradient[c] - shares[c] * total : shares[c] * (gradient[c] - total);
    dx.store(row, result);
  });
}

template struct RowKernels<float>;
template struct RowKernels<double>;

}  // namespace mantissa::cpu
