// Losses, computed from logits so that no probability is ever stored in a narrow format.
#include "cuda/kernels/strided.cuh"

namespace mantissa::cuda {
namespace {

/// A warp takes a row.
template <class T>
struct RowLossKernel {
  LossKind kind;
  Values prediction, target, gradient;
  const UpdateControl* control;
  double* row_losses;
  const double* divisor;
  Index rows, width;
  T smoothing;

  __device__ void operator()() const {
    const Index row = thread_in_grid() / warp_threads;
    if (row >= rows) return;
    const auto factor = static_cast<T>(control->loss_scale / *divisor);
    const T loss =
        kind == LossKind::CrossEntropy ? cross_entropy(row, factor) : elementwise_loss(row, factor);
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
    const std::int32_t label = static_cast<const std::int32_t*>(target.data)[row];
    if (label == ignored_label) {
      for_each_in(row, [&](Index at, T) { store_one(gradient, at, T{0}); });
      return 0;
    }
    const Index labelled = row * width + label;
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
      const LossTerm<T> term =
          loss_term(kind, value, target.data == nullptr ? value : load_any<T, 1>(target, at)[0]);
      total += term.loss;
      store_one(gradient, at, term.gradient / static_cast<T>(width) * factor);
    });
    return warp_sum(total) / static_cast<T>(width);
  }
};

/// The rows that count, over the loss's weight.
struct LossDivisorKernel {
  const std::int32_t* labels;  ///< Null if all count.
  Index rows;
  double weight;
  double* divisor;

  __device__ void operator()() const {
    double ignored = 0;
    for (Index row = threadIdx.x; labels != nullptr && row < rows; row += block_threads)
      ignored += labels[row] == ignored_label ? 1 : 0;
    if (labels != nullptr) ignored = block_sum(ignored);
    if (threadIdx.x == 0) *divisor = std::fmax(1.0, static_cast<double>(rows) - ignored) / weight;
  }
};

struct MeanLossKernel {
  const double* row_losses;
  Index rows;
  const double* divisor;
  double* loss;

  __device__ void operator()() const {
    const double total = block_sum(row_losses, rows);
    if (threadIdx.x == 0) *loss = total / *divisor;
  }
};

}  // namespace

void bind(Binding& binding, const op::Loss& op) {
  const Shape& shape = binding[op.prediction].shape;
  auto* row_losses = binding.take<double>(shape.n);
  auto* divisor = binding.take<double>(1);
  const TensorId labels = op.kind == LossKind::CrossEntropy ? op.target : no_tensor;
  add_kernel(binding, {},
             LossDivisorKernel{binding.data<std::int32_t>(labels), shape.n, op.weight, divisor});
  with_wide(binding[op.gradient].type, [&]<class T>(std::type_identity<T>) {
    add_kernel(binding, {ceil_div(shape.n, block_threads / warp_threads)},
               RowLossKernel<T>{op.kind, binding.values(op.prediction), binding.values(op.target),
                                binding.values(op.gradient),
                                binding.data<UpdateControl>(op.control), row_losses, divisor,
                                shape.n, shape.per_item(), static_cast<T>(op.smoothing)});
  });
  add_kernel(binding, {},
             MeanLossKernel{row_losses, shape.n, divisor, binding.data<double>(op.loss)});
}

}  // namespace mantissa::cuda
