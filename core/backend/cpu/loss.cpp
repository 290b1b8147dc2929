// Losses, computed from logits so that no probability is ever stored in a narrow format.
#include "core/backend/cpu/kernels.hpp"

namespace mantissa::cpu {
namespace {

// Each of these returns one row's loss and replaces its prediction with the gradient.

template <class T>
T cross_entropy(T* logits, Index classes, Index label, T smoothing) {
  const T largest = *std::max_element(logits, logits + classes);
  const T spread = smoothing / static_cast<T>(classes);
  T labelled = (1 - smoothing) * (logits[label] - largest);
  // Without smoothing, a logit of -inf must not turn the loss into 0 times infinity.
  for (Index c = 0; smoothing != 0 && c < classes; ++c) labelled += spread * (logits[c] - largest);
  T total = 0;
  for (Index c = 0; c < classes; ++c) total += logits[c] = std::exp(logits[c] - largest);
  for (Index c = 0; c < classes; ++c) logits[c] = logits[c] / total - spread;
  logits[label] -= 1 - smoothing;
  return std::log(total) - labelled;
}

template <class T>
T elementwise_loss(op::LossKind kind, T* prediction, const T* target, Index width) {
  T total = 0;
  for (Index c = 0; c < width; ++c) {
    const LossTerm<T> term = kind == op::LossKind::SquaredError
                                 ? squared_error(prediction[c], target[c])
                                 : logistic(prediction[c], kind == op::LossKind::Real);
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
  T* values = context.take<T>(width);
  T* target_staging = context.take<T>(width);
  if (context.measuring()) return;

  const auto& control = *reinterpret_cast<const UpdateControl*>(context.address(op.control));
  const auto factor = static_cast<T>(control.loss_scale / static_cast<double>(rows));
  double total = 0;
  for (Index row = 0; row < rows; ++row) {
    const Range range{row * width, (row + 1) * width};
    prediction.load(range, values);
    switch (op.kind) {
      case op::LossKind::CrossEntropy:
        total += cross_entropy(values, width,
                               static_cast<Index>(*target.read({row, row + 1}, target_staging)),
                               static_cast<T>(op.smoothing));
        break;
      case op::LossKind::SquaredError:
        total += elementwise_loss(op.kind, values, target.read(range, target_staging), width);
        break;
      case op::LossKind::Real:
      case op::LossKind::Fake: total += elementwise_loss(op.kind, values, values, width); break;
    }
    for (Index c = 0; c < width; ++c) values[c] *= factor;
    context.view<T>(op.gradient).store(range, values);
  }
  *context.view<double>(op.loss).direct() = total / static_cast<double>(rows);
}

template struct LossKernels<float>;
template struct LossKernels<double>;

}  // namespace mantissa::cpu
