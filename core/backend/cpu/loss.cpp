// Losses, computed from logits so that no probability is ever stored in a narrow format.
#include <numeric>

#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/row_math.hpp"
#include "core/backend/cpu/rows.hpp"

namespace mantissa::cpu {
namespace {

// Each of these returns one row's loss and replaces its prediction with the gradient.

template <class T>
T cross_entropy(T* logits, Index classes, Index label, T smoothing) {
  const T largest = row_max(logits, classes);
  const T spread = smoothing / static_cast<T>(classes);
  T labelled = (1 - smoothing) * (logits[label] - largest);
  // Without smoothing, a logit of -inf must not turn the loss into 0 times infinity.
  if (smoothing != 0)
    labelled += row_sum<T>(classes, [=](Index c) { return spread * (logits[c] - largest); });
  row_exp(logits, largest, logits, classes);
  const T total = row_sum<T>(classes, [=](Index c) { return logits[c]; });
#pragma omp simd
  for (Index c = 0; c < classes; ++c) logits[c] = logits[c] / total - spread;
  logits[label] -= 1 - smoothing;
  return std::log(total) - labelled;
}

template <class T>
T elementwise_loss(LossKind kind, T* prediction, const T* target, Index width) {
  T total = 0;
  for (Index c = 0; c < width; ++c) {
    const LossTerm<T> term = loss_term(kind, prediction[c], target[c]);
    total += term.loss;
    prediction[c] = term.gradient / static_cast<T>(width);
  }
  return total / static_cast<T>(width);
}

}  // namespace

template <class T>
void LossKernels<T>::run(Context& context, const op::Loss& op) {
  const auto prediction = context.view<T>(op.prediction);
  const auto target = context.view<T>(op.target);
  const Index rows = prediction.shape.n;
  const Index width = prediction.shape.per_item();
  const Chunks chunks = whole_units(prediction.shape, width);
  const auto staging = context.take_lanes<T>(chunks.tasks, width);
  const auto target_staging = context.take_lanes<T>(chunks.tasks, width);
  T* row_losses = context.take<T>(rows);
  if (context.measuring()) return;

  const bool has_labels = op.kind == LossKind::CrossEntropy;
  const auto* labels = reinterpret_cast<const std::int32_t*>(target.data);
  const Index ignored = has_labels ? std::count(labels, labels + rows, ignored_label) : 0;
  const double divisor = static_cast<double>(std::max<Index>(1, rows - ignored)) / op.weight;
  const auto& control = *reinterpret_cast<const UpdateControl*>(context.address(op.control));
  const auto factor = static_cast<T>(control.loss_scale / divisor);
  chunks.run(context.pool(), [&](Range range, Index lane) {
    const Index row = range.begin / width;
    T* values = staging[lane];
    prediction.load(range, values);
    if (!has_labels) {
      const T* wanted = op.target == no_tensor ? values : target.read(range, target_staging[lane]);
      row_losses[row] = elementwise_loss(op.kind, values, wanted, width);
    } else if (labels[row] == ignored_label) {
      row_losses[row] = 0;
      std::fill_n(values, width, T{0});
    } else {
      row_losses[row] = cross_entropy(values, width, labels[row], static_cast<T>(op.smoothing));
    }
    for (Index c = 0; c < width; ++c) values[c] *= factor;
    context.view<T>(op.gradient).store(range, values);
  });
  *context.view<double>(op.loss).direct() =
      std::accumulate(row_losses, row_losses + rows, 0.0) / divisor;
}

template struct LossKernels<float>;
template struct LossKernels<double>;

}  // namespace mantissa::cpu
