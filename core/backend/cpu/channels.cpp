// Ops that work channel by channel: batch norm and the bias gradient. Per-channel values are
// repeated to the length of a chunk, so every loop is flat however few the channels are.
#include "core/backend/cpu/activation.hpp"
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

  double pixels_in(Range range) const {
    const Index pixels = range.size() / channels;
    return static_cast<double>(pixels);
  }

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

  /// One task's sum, for each channel, of `term(value, position in the chunk)`.
  template <class Term>
  void sum_task(Index number, View<T> x, T* staging, T* sums, T* totals, const Term& term) const {
    std::fill_n(sums, length, T{0});
    for_each_in(number, [&](Range chunk) {
      const T* values = x.read(chunk, staging);
      const Index count = chunk.size();
#pragma omp simd
      for (Index i = 0; i < count; ++i) sums[i] += term(values[i], i);
    });
    fold(sums, totals);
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

  /// Leaves the last rounding to the caller.
  void apply(Activation activation, View<T> format, const T* x, T* y, Index count) const {
#pragma omp simd
    for (Index i = 0; i < count; ++i) y[i] = (x[i] - mean[i]) * scale[i] + beta[i];
    // Whether ReLU comes before rounding or after it makes no difference.
    if (!only_selects(activation)) format.round(y, count);
    if (activation != Activation::Identity) activate_run(activation, y, y, count);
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
    chunks.sum_task(task, x, staging[lane], sums[lane], totals[task],
                    [](T value, Index) { return value; });
  });
  context.view<T>(op.sum).store({0, chunks.channels}, chunks.combine(totals));
}

// Each task sums squares about its own mean while its part is in cache: the mean of squares less
// the squared mean would cancel badly.
template <class T>
void ChannelKernels<T>::run(Context& context, const op::BatchStatistics& op) {
  const auto x = context.view<T>(op.x);
  const ChannelChunks<T> chunks(context, x.shape);
  const auto staging = chunks.take_staging();
  const auto sums = chunks.take_staging();
  const auto centres = chunks.take_staging();
  const auto means = chunks.take_totals();
  const auto squares = chunks.take_totals();
  if (context.measuring()) return;

  context.pool().run(chunks.tasks, [&](Index task, Index lane) {
    T* centre = centres[lane];
    chunks.sum_task(task, x, staging[lane], sums[lane], centre,
                    [](T value, Index) { return value; });
    const auto pixels = static_cast<T>(chunks.pixels_in(chunks.task(task)));
    for (Index c = 0; c < chunks.channels; ++c) means[task][c] = centre[c] /= pixels;
    chunks.repeat(centre);
    chunks.sum_task(task, x, staging[lane], sums[lane], squares[task],
                    [=](T value, Index i) { return (value - centre[i]) * (value - centre[i]); });
  });

  const double pixels = chunks.pixels_in(chunks.all);
  const double full_task = chunks.pixels_in(chunks.task(0));
  const double last_task = chunks.pixels_in(chunks.task(chunks.tasks - 1));
  const auto weight = [&](Index task) { return task + 1 < chunks.tasks ? full_task : last_task; };
  for_each_piece({0, chunks.channels}, 64, [&](Range some) {
    std::array<double, 64> mean{};
    std::array<double, 64> spread{};
    for (Index task = 0; task < chunks.tasks; ++task) {
      for (Index c = 0; c < some.size(); ++c) mean[c] += weight(task) * means[task][some.begin + c];
    }
    for (Index c = 0; c < some.size(); ++c) mean[c] /= pixels;
    for (Index task = 0; task < chunks.tasks; ++task) {
      for (Index c = 0; c < some.size(); ++c) {
        const double offset = means[task][some.begin + c] - mean[c];
        spread[c] += squares[task][some.begin + c] + weight(task) * offset * offset;
      }
    }
    for (Index c = 0; c < some.size(); ++c) {
      means[0][some.begin + c] = static_cast<T>(mean[c]);
      squares[0][some.begin + c] = static_cast<T>(spread[c] / pixels);
    }
  });
  context.view<T>(op.mean).store({0, chunks.channels}, means[0]);
  context.view<T>(op.variance).store({0, chunks.channels}, squares[0]);
}

template <class T>
void ChannelKernels<T>::run(Context& context, const op::Normalize& op) {
  const auto x = context.view<T>(op.x);
  const auto y = context.view<T>(op.y);
  const ChannelChunks<T> chunks(context, x.shape);
  const Normalizer<T> normalizer(chunks);
  const auto staging = chunks.take_staging();
  if (context.measuring()) return;

  normalizer.load(chunks, op.terms);
  chunks.run(context.pool(), [&](Range chunk, Index lane) {
    T* values = y.target(chunk, staging[lane]);
    normalizer.apply(op.terms.activation, y, x.read(chunk, staging[lane]), values, chunk.size());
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
        normalizer.apply(Activation::Identity, x, input, kept, count);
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
