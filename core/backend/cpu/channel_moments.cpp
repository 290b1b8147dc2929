#include "core/backend/cpu/channel_moments.hpp"

#include <array>

#include "core/backend/cpu/operands.hpp"

namespace mantissa::cpu {

template <class T>
ChannelMoments<T>::ChannelMoments(Context& context, View<T> x, Index parts, Index tasks)
    : context_(context),
      x_(x),
      parts_(parts),
      length_(Chunks(x_.shape.elements(), x_.shape.c).length),
      staging_(context.take_lanes<T>(tasks, length_)),
      sums_(context.take_lanes<T>(tasks, length_)),
      centres_(context.take_lanes<T>(tasks, length_)),
      means_(context.take_each<T>(parts, x_.shape.c)),
      squares_(context.take_each<T>(parts, x_.shape.c)),
      pixels_(context.take<Index>(parts)) {}

// It sums squares about the part's own mean: the mean of squares less the squared mean would cancel
// badly.
template <class T>
void ChannelMoments<T>::measure(Index part, Range pixels, Range channels, Index lane) const {
  const StoredMatrix<T> matrix(x_, x_.shape.c, Format::FP32);
  const Index width = channels.size();
  const Index at_once = std::min(length_ / width, pixels.size());
  T* sums = sums_[lane];
  T* centres = centres_[lane];
  const auto sum = [&](T* totals, const auto& term) {
    std::fill_n(sums, at_once * width, T{0});
    for_each_piece(pixels, at_once, [&](Range some) {
      const Block<T> block = matrix.along(some, channels, staging_[lane]);
      const Index run = block.stride == width ? some.size() : 1;
      for (Index pixel = 0; pixel < some.size(); pixel += run) {
        const T* values = block[pixel];
        T* to = sums + pixel * width;
#pragma omp simd
        for (Index i = 0; i < run * width; ++i) to[i] += term(values[i], i);
      }
    });
    std::copy_n(sums, width, totals);
    for (Index pixel = 1; pixel < at_once; ++pixel) add_to(totals, sums + pixel * width, width);
  };
  T* means = means_[part] + channels.begin;
  sum(means, [](T value, Index) { return value; });
  for (Index c = 0; c < width; ++c) means[c] /= static_cast<T>(pixels.size());
  for (Index pixel = 0; pixel < at_once; ++pixel)
    std::copy_n(means, width, centres + pixel * width);
  sum(squares_[part] + channels.begin,
      [=](T value, Index i) { return (value - centres[i]) * (value - centres[i]); });
  if (channels.begin == 0) pixels_[part] = pixels.size();
}

template <class T>
void ChannelMoments<T>::store(TensorId mean, TensorId variance) const {
  const auto pixels = static_cast<double>(x_.shape.pixels());
  for_each_piece({0, x_.shape.c}, 64, [&](Range some) {
    std::array<double, 64> centre{};
    std::array<double, 64> spread{};
    for (Index part = 0; part < parts_; ++part) {
      const auto weight = static_cast<double>(pixels_[part]);
      for (Index c = 0; c < some.size(); ++c) centre[c] += weight * means_[part][some.begin + c];
    }
    for (Index c = 0; c < some.size(); ++c) centre[c] /= pixels;
    for (Index part = 0; part < parts_; ++part) {
      const auto weight = static_cast<double>(pixels_[part]);
      for (Index c = 0; c < some.size(); ++c) {
        const double offset = means_[part][some.begin + c] - centre[c];
        spread[c] += squares_[part][some.begin + c] + weight * offset * offset;
      }
    }
    for (Index c = 0; c < some.size(); ++c) {
      means_[0][some.begin + c] = static_cast<T>(centre[c]);
      squares_[0][some.begin + c] = static_cast<T>(spread[c] / pixels);
    }
  });
  context_.view<T>(mean).store({0, x_.shape.c}, means_[0]);
  context_.view<T>(variance).store({0, x_.shape.c}, squares_[0]);
}

template class ChannelMoments<float>;
template class ChannelMoments<double>;

}  // namespace mantissa::cpu
