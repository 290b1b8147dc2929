// Losses, computed from logits so that no probability is ever stored in a narrow format.
#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {
namespace {

/// A warp takes a row.
template <class T>
struct RowLossKernel {
  op::LossKind kind;
  Values prediction, target, gradient;
  const UpdateControl* control;
  double* row_losses;
  Index rows, width;
  T smoothing;

  __device__ void operator()() const {
    const Index row = thread_in_grid() / warp_threads;
    if (row >= rows) return;
    const auto factor = static_cast<T>(control->loss_scale / static_cast<double>(rows));
    const T loss = kind == op::LossKind::CrossEntropy ? cross_entropy(row, factor)
                                                      : elementwise_loss(row, factor);
    if (threadIdx.x % warp_threads == 0) row_losses[row] = loss;
  }

 private:
  /// Calls `visit(element, its prediction)` for this thread's part of the row.
  template <class Visit>
  __device__ void for_each_in(Index row, const Visit& visit) const {
    for (Index c = threadIdx.x % warp_threads; c < width; c += warp_threads) {
      visit(row * width + c, load_one<T>(prediction, row * width + c));
    }
  }

  // The label is only compared, so a wrong one cannot send a thread outside the tensor.
  __device__ T cross_entropy(Index row, T factor) const {
    const Index labelled = row * width + static_cast<const std::int32_t*>(target.data)[row];
    const auto larger = [](T a, T b) { return a < b ? b : a; };
    T largest = -std::numeric_limits<T>::infinity();
    for_each_in(row, [&](Index, T logit) { largest = larger(largest, logit); });
    largest = warp_reduce(largest, larger);
    const T spread = smoothing / static_cast<T>(width);
    T total = 0;
    T labelled_logit = 0;
    for_each_in(row, [&](Index at, T logit) {
      total += std::exp(logit - largest);
      if (at == labelled) labelled_logit += (1 - smoothing) * (logit - largest);
      if (smoothing != 0) labelled_logit += spread * (logit - largest);
    });
    total = warp_sum(total);
    for_each_in(row, [&](Index at, T logit) {
      const T share = std::exp(logit - largest) / total - spread;
      store_one(gradient, at, (at == labelled ? share - (1 - smoothing) : share) * factor);
    });
    return std::log(total) - warp_sum(labelled_logit);
  }

  __device__ T elementwise_loss(Index row, T factor) const {
    T total = 0;
    for_each_in(row, [&](Index at, T value) {
      const LossTerm<T> term = kind == op::LossKind::SquaredError
                                   ? squared_error(value, load_one<T>(target, at))
                                   : logistic(value, kind == op::LossKind::Real);
      total += term.loss;
      store_one(gradient, at, term.gradient / static_cast<T>(width) * factor);
    });
    return warp_sum(total) / static_cast<T>(width);
  }
};

struct MeanLossKernel {
  const double* row_losses;
  Index rows;
  double* loss;

  __device__ void operator()() const {
    const double total = block_sum(row_losses, rows);
    if (threadIdx.x == 0) *loss = total / static_cast<double>(rows);
  }
};

}  // namespace

void bind(Binding& binding, const op::Loss& op) {
  const Shape& shape = binding[op.prediction].shape;
  auto* row_losses = binding.take<double>(shape.n);
  with_wide(binding[op.gradient].type, [&]<class T>(std::type_identity<T>) {
    add_kernel(
        binding, {ceil_div(shape.n, block_threads / warp_threads)},
        RowLossKernel<T>{op.kind, binding.values(op.prediction), binding.values(op.target),
                         binding.values(op.gradient), binding.data<UpdateControl>(op.control),
                         row_losses, shape.n, shape.per_item(), static_cast<T>(op.smoothing)});
  });
  add_kernel(binding, {}, MeanLossKernel{row_losses, shape.n, binding.data<double>(op.loss)});
}

}  // namespace mantissa::cuda
