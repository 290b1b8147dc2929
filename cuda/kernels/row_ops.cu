// Layer norm, RMS norm and softmax. A warp takes a row, which it reads again from the cache.
#include "cuda/kernels/pack.cuh"

namespace mantissa::cuda {
namespace {

struct WarpRows {
  explicit WarpRows(const Shape& shape) : rows(shape.pixels()), width(shape.c) {}

  Grid grid() const { return {ceil_div(rows, block_threads / warp_threads)}; }
  __device__ static Index row() { return thread_in_grid() / warp_threads; }
  __device__ bool has_work() const { return row() < rows; }

  /// Calls `visit(element, column)` for this thread's part of the row.
  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    for (Index c = threadIdx.x % warp_threads; c < width; c += warp_threads)
      visit(row() * width + c, c);
  }

  template <class T, class Term>
  __device__ T sum(const Term& term) const {
    T total = 0;
    for_each([&](Index at, Index c) { total += term(at, c); });
    return warp_sum(total);
  }

  template <class T, class Term>
  __device__ T mean(const Term& term) const {
    return sum<T>(term) / static_cast<T>(width);
  }

  Index rows, width;
};

template <class T>
struct RowStatistics {
  T mean, factor;

  __device__ T standard(T x) const { return (x - mean) * factor; }
};

template <class T>
struct RowNormInputs {
  RowNormInputs(const Binding& binding, const op::RowNormTerms& terms, TensorId input)
      : rows(binding[input].shape),
        x(binding.values(input)),
        gamma(binding.values(terms.gamma)),
        subtracts_mean(terms.subtracts_mean),
        epsilon(static_cast<T>(terms.epsilon)) {}

  __device__ RowStatistics<T> statistics() const {
    const T mean =
        subtracts_mean ? rows.mean<T>([&](Index at, Index) { return load_one<T>(x, at); }) : 0;
    const T variance = rows.mean<T>([&](Index at, Index) {
      const T centred = load_one<T>(x, at) - mean;
      return centred * centred;
    });
    return {mean, 1 / std::sqrt(variance + epsilon)};
  }

  __device__ T weight(Index c) const { return gamma.data == nullptr ? 1 : load_one<T>(gamma, c); }

  WarpRows rows;
  Values x, gamma;
  bool subtracts_mean;
  T epsilon;
};

template <class T>
struct RowNormKernel {
  RowNormInputs<T> in;
  Values beta, y;

  __device__ void operator()() const {
    if (!in.rows.has_work()) return;
    const RowStatistics<T> statistics = in.statistics();
    in.rows.for_each([&](Index at, Index c) {
      const T bias = beta.data == nullptr ? 0 : load_one<T>(beta, c);
      store_one(y, at, statistics.standard(load_one<T>(in.x, at)) * in.weight(c) + bias);
    });
  }
};

template <class T>
struct RowNormBackwardKernel {
  RowNormInputs<T> in;
  Values dy, dx;
  RowStatistics<T>* by_row;

  __device__ void operator()() const {
    if (!in.rows.has_work()) return;
    const RowStatistics<T> statistics = in.statistics();
    if (threadIdx.x % warp_threads == 0) by_row[WarpRows::row()] = statistics;
    const auto standard = [&](Index at) { return statistics.standard(load_one<T>(in.x, at)); };
    const auto weighted = [&](Index at, Index c) { return load_one<T>(dy, at) * in.weight(c); };
    const T mean = in.subtracts_mean ? in.rows.template mean<T>(weighted) : 0;
    const T along =
        in.rows.template mean<T>([&](Index at, Index c) { return weighted(at, c) * standard(at); });
    in.rows.for_each([&](Index at, Index c) {
      store_one(dx, at, statistics.factor * (weighted(at, c) - mean - standard(at) * along));
    });
  }
};

/// A thread sums one column over every `parts`th row.
template <class T>
struct RowNormPartsKernel {
  WarpRows shape;
  Values x, dy;
  const RowStatistics<T>* by_row;
  Index parts;
  Pack<T, 2>* partials;  ///< (parts, width), for gamma and beta.

  __device__ void operator()() const {
    const Index i = thread_in_grid();
    if (i >= parts * shape.width) return;
    Pack<T, 2> sums{};
    for (Index row = i / shape.width, at = i; row < shape.rows;
         row += parts, at += parts * shape.width) {
      const T gradient = load_one<T>(dy, at);
      sums[0] += gradient * by_row[row].standard(load_one<T>(x, at));
      sums[1] += gradient;
    }
    partials[i] = sums;
  }
};

template <class T>
struct RowNormTotalsKernel {
  const Pack<T, 2>* partials;
  Index parts, width;
  Values dgamma, dbeta;

  __device__ void operator()() const {
    const Index c = thread_in_grid();
    if (c >= width) return;
    Pack<T, 2> sums{};
    for (Index part = 0; part < parts; ++part)
      for_each_lane<2>([&](int i) { sums[i] += partials[part * width + c][i]; });
    if (dgamma.data != nullptr) store_one(dgamma, c, sums[0]);
    if (dbeta.data != nullptr) store_one(dbeta, c, sums[1]);
  }
};

template <class T>
struct SoftmaxKernel {
  WarpRows rows;
  Values x, y;
  bool is_log;

  __device__ void operator()() const {
    if (!rows.has_work()) return;
    const auto larger = [](T a, T b) { return a < b ? b : a; };
    T largest = -std::numeric_limits<T>::infinity();
    rows.for_each([&](Index at, Index) { largest = larger(largest, load_one<T>(x, at)); });
    largest = warp_reduce(largest, larger);
    const T total =
        rows.sum<T>([&](Index at, Index) { return std::exp(load_one<T>(x, at) - largest); });
    rows.for_each([&](Index at, Index) {
      const T shifted = load_one<T>(x, at) - largest;
      store_one(y, at, is_log ? shifted - std::log(total) : std::exp(shifted) / total);
    });
  }
};

template <class T>
struct SoftmaxBackwardKernel {
  WarpRows rows;
  Values y, dy, dx;
  bool is_log;

  __device__ void operator()() const {
    if (!rows.has_work()) return;
    const T total = rows.sum<T>(
        [&](Index at, Index) { return load_one<T>(dy, at) * (is_log ? 1 : load_one<T>(y, at)); });
    rows.for_each([&](Index at, Index) {
      const T output = load_one<T>(y, at);
      const T gradient = load_one<T>(dy, at);
      store_one(dx, at, is_log ? gradient - std::exp(output) * total : output * (gradient - total));
    });
  }
};

}  // namespace

void bind(Binding& binding, const op::RowNorm& op) {
  with_wide(binding[op.y].type, [&]<class T>(std::type_identity<T>) {
    const RowNormInputs<T> inputs(binding, op.terms, op.x);
    add_kernel(binding, inputs.rows.grid(),
               RowNormKernel<T>{inputs, binding.values(op.terms.beta), binding.values(op.y)});
  });
}

void bind(Binding& binding, const op::RowNormBackward& op) {
  constexpr Index max_parts = 256;
  with_wide(binding[op.dx].type, [&]<class T>(std::type_identity<T>) {
    const RowNormInputs<T> inputs(binding, op.terms, op.x);
    const WarpRows& rows = inputs.rows;
    auto* by_row = binding.take<RowStatistics<T>>(rows.rows);
    add_kernel(
        binding, rows.grid(),
        RowNormBackwardKernel<T>{inputs, binding.values(op.dy), binding.values(op.dx), by_row});
    if (op.dgamma == no_tensor && op.dbeta == no_tensor) return;
    const Index parts = std::min(ceil_div(rows.rows, 8), max_parts);
    auto* partials = binding.take<Pack<T, 2>>(parts * rows.width);
    add_kernel(
        binding, {ceil_div(parts * rows.width, block_threads)},
        RowNormPartsKernel<T>{rows, inputs.x, binding.values(op.dy), by_row, parts, partials});
    add_kernel(binding, {ceil_div(rows.width, block_threads)},
               RowNormTotalsKernel<T>{partials, parts, rows.width, binding.values(op.dgamma),
                                      binding.values(op.dbeta)});
  });
}

void bind(Binding& binding, const op::Softmax& op) {
  const WarpRows rows(binding[op.x].shape);
  with_wide(binding[op.y].type, [&]<class T>(std::type_identity<T>) {
    add_kernel(binding, rows.grid(),
               SoftmaxKernel<T>{rows, binding.values(op.x), binding.values(op.y), op.is_log});
  });
}

void bind(Binding& binding, const op::SoftmaxBackward& op) {
  const WarpRows rows(binding[op.y].shape);
  with_wide(binding[op.dx].type, [&]<class T>(std::type_identity<T>) {
    add_kernel(binding, rows.grid(),
               SoftmaxBackwardKernel<T>{rows, binding.values(op.y), binding.values(op.dy),
                                        binding.values(op.dx), op.is_log});
  });
}

}  // namespace mantissa::cuda
