// Ops that work channel by channel: batch norm and the bias gradient. Per-channel values are
// repeated to the length of a chunk, so every loop is flat however few the channels are.
#include "core/backend/cpu/activation.hpp"
#include "core/backend/cpu/channel_moments.hpp"
#include "core/backend/cpu/kernels.hpp"

namespace mantissa::cpu {
namespace {

/// A tensor's chunks, with the scratch that goes with them.
template <class T>
class ChannelChunks : public Chunks {
 public:
  ChannelChunks(Context& context, const Shape& shape)
      : Chunks(shape.elements(), shape.c), channels(shape.c), context_(context) {}

  T* take_repeated() const { return context_.take<T>(length); }
  Scratch<T> take_staging() const { return context_.take_lanes<T>(tasks, length); }
  Scratch<T> take_totals() const { return context_.take_each<T>(tasks, channels); }

  /// Fills a chunk from its first pixel.
  void repeat(T* values) const {
    for (Index i = channels; i < length; i += channels) std::copy_n(values, channels, values + i);
  }

  void load_repeated(TensorId id, T* values) const {
    context_.view<T>(id).load({0, channels}, values);
    repeat(values);
  }

  /// Adds up the pixels of a chunk.
  void fold(const T* chunk, T* totals) const {
    std::fill_n(totals, channels, T{0});
    for (Index pixel = 0; pixel < length; pixel += channels) {
#pragma omp simd
      for (Index c = 0; c < channels; ++c) totals[c] += chunk[pixel + c];
    }
  }

  /// Adds the tasks' totals, in task order, into the first task's.
  T* combine(Scratch<T> totals) const {
    T* all_tasks = totals[0];
    for (Index number = 1; number < tasks; ++number) add_to(all_tasks, totals[number], channels);
    return all_tasks;
  }

  Index channels;

 private:
  Context& context_;
};

/// y = (x - mean) scale + beta, with each term repeated to a chunk's length.
template <class T>
struct Normalizer {
  explicit Normalizer(const ChannelChunks<T>& chunks)
      : mean(chunks.take_repeated()),
        inverse_deviation(chunks.take_repeated()),
        scale(chunks.take_repeated()),
        beta(chunks.take_repeated()) {}

  void load(const ChannelChunks<T>& chunks, const op::NormTerms& terms) const {
    chunks.load_repeated(terms.mean, mean);
    chunks.load_repeated(terms.variance, inverse_deviation);
    chunks.load_repeated(terms.gamma, scale);
    chunks.load_repeated(terms.beta, beta);
    for (Index i = 0; i < chunks.length; ++i) {
      inverse_deviation[i] = 1 / std::sqrt(inverse_deviation[i] + static_cast<T>(terms.epsilon));
      scale[i] *= inverse_deviation[i];
    }
  }

  void apply(const T* x, T* y, Index count) const {
#pragma omp simd
    for (Index i = 0; i < count; ++i) y[i] = (x[i] - mean[i]) * scale[i] + beta[i];
  }

  T* mean;
  T* inverse_deviation;
  T* scale;
  T* beta;
};

}  // namespace

template <class T>
void ChannelKernels<T>::run(Context& context, const op::ChannelSum& op) {
  const auto x = context.view<T>(op.x);
  const ChannelChunks<T> chunks(context, x.shape);
  const auto staging = chunks.take_staging();
  const auto sums = chunks.take_staging();
  const auto totals = chunks.take_totals();
  if (context.measuring()) return;

  context.pool().run(chunks.tasks, [&](Index task, Index lane) {
    std::fill_n(sums[lane], chunks.length, T{0});
    chunks.for_each_in(
        task, [&](Range chunk) { add_to(sums[lane], x.read(chunk, staging[lane]), chunk.size()); });
    chunks.fold(sums[lane], totals[task]);
  });
  context.view<T>(op.sum).store({0, chunks.channels}, chunks.combine(totals));
}

template <class T>
void ChannelKernels<T>::run(Context& context, const op::BatchStatistics& op) {
  const Shape shape = context.tensor(op.x).shape;
  const Chunks chunks(shape.elements(), shape.c);
  const ChannelMoments<T> moments(context, context.view<T>(op.x), chunks.tasks, chunks.tasks);
  if (context.measuring()) return;

  context.pool().run(chunks.tasks, [&](Index task, Index lane) {
    const Range part = chunks.task(task);
    moments.measure(task, {part.begin / shape.c, part.end / shape.c}, {0, shape.c}, lane);
  });
  moments.store(op.mean, op.variance);
}

template <class T>
void ChannelKernels<T>::run(Context& context, const op::Normalize& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const ChannelChunks<T> chunks(context, x.shape);
  const Normalizer<T> normalizer(chunks);
  const auto residual = context.view<T>(op.residual);
  const auto staging = chunks.take_staging();
  const auto residual_staging = chunks.take_staging();
  if (context.measuring()) return;

  normalizer.load(chunks, op.terms);
  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    T* values = y.target(chunk, staging[lane]);
    normalizer.apply(x.read(chunk, staging[lane]), values, chunk.size());
    if (op.residual != no_tensor) {
      y.round(values, chunk.size());
      add_to(values, residual.read(chunk, residual_staging[lane]), chunk.size());
    }
    round_and_activate(op.terms.activation, y, values, chunk.size());
    y.store(chunk, values);
  });
}

// The first pass leaves the gradient from before the activation in dx, and sums it; the second
// takes out the part that moving the mean and the variance would undo.
template <class T>
void ChannelKernels<T>::run(Context& context, const op::NormalizeBackward& op) {
  const auto x = context.view<T>(op.x);
  const auto dy = context.view<T>(op.dy);
  const auto dx = context.view<T>(op.dx);
  const ChannelChunks<T> chunks(context, x.shape);
  const Normalizer<T> normalizer(chunks);
  const auto x_staging = chunks.take_staging();
  const auto y_staging = chunks.take_staging();
  const auto gradient_staging = chunks.take_staging();
  const auto plain_sums = chunks.take_staging();
  const auto weighted_sums = chunks.take_staging();
  const auto plain_totals = chunks.take_totals();
  const auto weighted_totals = chunks.take_totals();
  T* shift = chunks.take_repeated();
  T* slope = chunks.take_repeated();
  if (context.measuring()) return;

  normalizer.load(chunks, op.terms);
  const T* mean = normalizer.mean;
  // The others pass a gradient on or drop it, which needs no rounding.
  const bool changes_values = !only_selects(op.terms.activation) || dy.type != dx.type;
  context.pool().run(chunks.tasks, [&](Index task, Index lane) {
    T* plain = plain_sums[lane];
    T* weighted = weighted_sums[lane];
    std::fill_n(plain, chunks.length, T{0});
    std::fill_n(weighted, chunks.length, T{0});
    chunks.for_each_in(task, [&](Range chunk) {
      const Index count = chunk.size();
      const T* input = x.read(chunk, x_staging[lane]);
      T* kept = y_staging[lane];
      if (op.terms.activation != Activation::Identity) {
        normalizer.apply(input, kept, count);
        x.round(kept, count);
      }
      T* gradient = dx.target(chunk, gradient_staging[lane]);
      activation_gradient_run(op.terms.activation, kept, dy.read(chunk, gradient_staging[lane]),
                              gradient, count);
      if (changes_values) dx.round(gradient, count);
      dx.store_exact(chunk, gradient);
#pragma omp simd
      for (Index i = 0; i < count; ++i) {
        plain[i] += gradient[i];
        weighted[i] += gradient[i] * (input[i] - mean[i]);
      }
    });
    chunks.fold(plain, plain_totals[task]);
    chunks.fold(weighted, weighted_totals[task]);
  });

  const T* dbeta = chunks.combine(plain_totals);
  T* dgamma = chunks.combine(weighted_totals);
  const auto pixels = static_cast<T>(x.shape.pixels());
  for (Index c = 0; c < chunks.channels; ++c) {
    dgamma[c] *= normalizer.inverse_deviation[c];
    shift[c] = dbeta[c] / pixels;
    slope[c] = dgamma[c] * normalizer.inverse_deviation[c] / pixels;
  }
  chunks.repeat(shift);
  chunks.repeat(slope);
  if (op.dgamma != no_tensor) context.view<T>(op.dgamma).store({0, chunks.channels}, dgamma);
  if (op.dbeta != no_tensor) context.view<T>(op.dbeta).store({0, chunks.channels}, dbeta);

  const T* scale = normalizer.scale;
  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    const T* input = x.read(chunk, x_staging[lane]);
    T* gradient = dx.read(chunk, gradient_staging[lane]);
    const Index count = chunk.size();
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      gradient[i] = (gradient[i] - shift[i] - (input[i] - mean[i]) * slope[i]) * scale[i];
    }
    dx.store(chunk, gradient);
  });
}

template <class T>
void ChannelKernels<T>::run(Context& context, const op::TrackStatistics& op) {
  const Range channels{0, context.tensor(op.mean).shape.c};
  T* batch_staging = context.take<T>(channels.size());
  T* running_staging = context.take<T>(channels.size());
  if (context.measuring()) return;

  const auto blend = [&](TensorId batch_id, TensorId running_id, double correction) {
    const auto running = context.view<T>(running_id);
    const T* batch = context.view<T>(batch_id).read(channels, batch_staging);
    T* values = running.read(channels, running_staging);
    for (Index c = 0; c < channels.size(); ++c) {
      values[c] = static_cast<T>(tracked(values[c], correction * batch[c], op.momentum));
    }
    running.store(channels, values);
  };
  blend(op.mean, op.running_mean, 1);
  blend(op.variance, op.running_variance, unbiased_factor(static_cast<double>(op.count)));
  *context.view<double>(op.batches).direct() += 1;
}

template struct ChannelKernels<float>;
template struct ChannelKernels<double>;

}  // namespace mantissa::cpu
