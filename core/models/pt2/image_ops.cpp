// Convolutions, pooling, resizing and padding. A signal (N, C, L) is an image of one row.
#include "core/graph/ops/matmul.hpp"
#include "core/graph/ops/pooling.hpp"
#include "core/models/pt2/call.hpp"

namespace mantissa::pt2 {
namespace {

constexpr Index max_window = Index{1} << 16;

Traced as_image(const Call& call, const Traced& x) {
  ops::require(x.rank() == 3 || x.rank() == 4, "it takes a batch of signals or images, not {}",
               to_text(x.dims));
  return x.rank() == 3 ? call.writer.view(x, {x.dims[0], x.dims[1], 1, x.dims[2]}) : x;
}

/// Down and across. A signal has `across` alone, and is not slid over downwards.
std::array<Index, 2> both_axes(const Call& call, std::string_view name, Index least,
                               std::optional<std::array<Index, 2>> default_value = {}) {
  const Dims given = call.integers(name);
  if (given.empty()) return default_value.value_or(std::array{least, least});
  for (const Index each : given)
    ops::require(each >= least && each <= max_window, "its {} is {}", name, each);
  return {call.self().rank() == 3 ? least : given.front(), given.back()};
}

Window window_of(const Call& call, std::array<Index, 2> size, bool pools) {
  const auto stride = both_axes(call, "stride", 1, pools ? std::optional(size) : std::nullopt);
  const auto padding =
      call.has_text("padding") ? std::array<Index, 2>{} : both_axes(call, "padding", 0);
  const auto dilation = both_axes(call, "dilation", 1);
  return {{size[0], stride[0], padding[0], dilation[0]},
          {size[1], stride[1], padding[1], dilation[1]}};
}

Traced convolved(const Call& call) {
  ops::require(call.self().rank() == call.tensor("weight").rank(), "its input has no batch");
  call.weight("weight", Role::Matrix);
  Traced x = as_image(call, call.floats());
  const Traced weight = as_image(call, call.tensor("weight"));
  ops::ConvAttributes attributes{
      window_of(call, {weight.dims[2], weight.dims[3]}, false), call.integer("groups", 1),
      call.node.name.starts_with("conv_transpose") || call.flag("transposed", false),
      both_axes(call, "output_padding", 0)};
  ops::require(attributes.groups > 0 && attributes.groups <= x.dims[1], "it has {} groups",
               attributes.groups);
  // The kernels pad both sides alike, and by less than the window. The rest is padded first.
  Dims before(4);
  Dims after(4);
  for (const std::size_t axis : {2, 3}) {
    Slide& slide = axis == 2 ? attributes.window.y : attributes.window.x;
    if (call.has_text("padding") && call.text("padding") == "same") {
      slide.padding = (slide.span() - 1) / 2;
      after[axis] = (slide.span() - 1) % 2;
    } else if (slide.padding >= slide.span() && !attributes.transposed) {
      before[axis] = after[axis] = std::exchange(slide.padding, 0);
    }
  }
  if (after != Dims(4)) x = call.writer.pad(x, before, after, 0);
  std::vector inputs{x, weight};
  if (const auto bias = call.weight("bias", Role::Matrix)) inputs.push_back(*bias);
  return call.writer.view(call.writer.apply(std::make_shared<ops::Convolution>(attributes), inputs),
                          call.result().dims);
}

Traced max_over(const Call& call, const Traced& x, const Window& window, bool ceil_mode) {
  const bool is_global = window.y.size == x.dims[2] && window.x.size == x.dims[3] &&
                         window.y.padding + window.x.padding == 0 && window.taps() > 225;
  const Traced y = is_global
                       ? call.writer.reduce(x, ops::Reduce::Kind::Max, {2, 3})
                       : call.writer.apply(std::make_shared<ops::MaxPool>(window, ceil_mode), {x});
  return call.writer.view(y, call.result().dims);
}

/// `row(place, from, to, axis)` gives what a place of the result sums, along each axis that
/// changes.
template <class Row>
Traced resampled(const Call& call, Autocast autocast, bool even_if_same_size, const Row& row) {
  Traced x = call.floats();
  const Dims& dims = call.result().dims;
  ops::require(dims.size() == x.rank() && x.rank() > 2, "it takes a batch of signals or images");
  for (std::size_t axis = x.rank(); axis-- > 2;) {
    if (dims[axis] == x.dims[axis] && !even_if_same_size) continue;
    ops::require(std::max(dims[axis], x.dims[axis]) <= 16 * max_window && x.dims[axis] > 0,
                 "its images are too large");
    ops::AxisMix mix;
    double terms = 0;
    for (Index place = 0; place < dims[axis]; ++place) {
      terms +=
          static_cast<double>(mix.emplace_back(row(place, x.dims[axis], dims[axis], axis)).size());
      ops::require(terms <= Constant::max_values / 16, "its windows are too large");
    }
    x = call.writer.resample(x, axis, mix, autocast);
  }
  return x;
}

ops::AxisMix::value_type mean_over(Range places, double divisor) {
  ops::AxisMix::value_type row;
  for (Index place = places.begin; place < places.end; ++place)
    row.emplace_back(place, 1 / divisor);
  return row;
}

Traced average_pooled(const Call& call) {
  const Traced x = as_image(call, call.floats());
  const Window window = window_of(call, both_axes(call, "kernel_size", 1), true);
  const bool counts_padding = call.flag("count_include_pad", true);
  const double divisor = call.number("divisor_override", 0);
  if (divisor == 0 && !call.flag("ceil_mode", false) &&
      (counts_padding || window.y.padding + window.x.padding == 0))
    return call.writer.view(call.writer.apply(std::make_shared<ops::AvgPool>(window), {x}),
                            call.result().dims);
  const std::size_t last = call.self().rank() - 1;
  return resampled(
      call, Autocast::Promote, true, [&](Index place, Index from, Index /*to*/, std::size_t axis) {
        const Slide& slide = axis == last ? window.x : window.y;
        const Index start = place * slide.stride - slide.padding;
        const Range padded{start, std::min(start + slide.size, from + slide.padding)};
        const Range inside{std::max<Index>(start, 0), std::min(padded.end, from)};
        if (divisor != 0) return mean_over(inside, axis == last ? divisor : 1);
        return mean_over(inside, static_cast<double>((counts_padding ? padded : inside).size()));
      });
}

Traced adaptively_averaged(const Call& call) {
  const Traced x = as_image(call, call.floats());
  if (numel(call.result().dims) == x.dims[0] * x.dims[1])
    return call.writer.view(call.writer.apply(std::make_shared<ops::GlobalAvgPool>(), {x}),
                            call.result().dims);
  return resampled(call, Autocast::Promote, false,
                   [](Index place, Index from, Index to, std::size_t /*axis*/) {
                     const Range places{place * from / to, ceil_div((place + 1) * from, to)};
                     return mean_over(places, static_cast<double>(places.size()));
                   });
}

Traced adaptive_maximum(const Call& call) {
  const Traced x = as_image(call, call.floats());
  const Dims& dims = call.result().dims;
  ops::require(dims.size() == call.self().rank() && count_of(dims) > 0,
               "its result does not fit its input");
  const Index rows = dims.size() == 4 ? dims[2] : 1;
  ops::require(x.dims[2] % rows == 0 && x.dims[3] % dims.back() == 0,
               "its output's size must divide its input's");
  return max_over(
      call, x,
      {{x.dims[2] / rows, x.dims[2] / rows}, {x.dims[3] / dims.back(), x.dims[3] / dims.back()}},
      false);
}

/// Keys's cubic, with PyTorch's coefficient.
double cubic_weight(double distance) {
  constexpr double a = -0.75;
  return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                       : ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

Traced upsampled(const Call& call) {
  const std::string& name = call.node.name;
  const std::vector<double> factors = call.numbers("scale_factors");
  const bool aligns_corners = call.flag("align_corners", false);
  for (const double factor : factors)
    ops::require(factor > 1e-6 && factor < 1e6, "its scale factor is {}", factor);
  return resampled(
      call, Autocast::Fp32, false,
      [&](Index place, Index from, Index to, std::size_t axis) -> ops::AxisMix::value_type {
        const auto real = [](Index value) { return static_cast<double>(value); };
        const auto inside = [&](double source) {
          return static_cast<Index>(std::clamp(std::floor(source), 0.0, real(from - 1)));
        };
        const double step = factors.empty() ? real(from) / real(to) : 1 / factors.at(axis - 2);
        // PyTorch finds the nearest pixel in single precision.
        if (name.find("nearest") != std::string::npos)
          return {{inside(static_cast<float>(real(place) +
                                             (name.find("exact") != std::string::npos ? 0.5 : 0)) *
                          static_cast<float>(step)),
                   1}};
        const double source = aligns_corners
                                  ? real(place * (from - 1)) / real(std::max<Index>(1, to - 1))
                                  : (real(place) + 0.5) * step - 0.5;
        const bool is_cubic = name.find("cubic") != std::string::npos;
        ops::AxisMix::value_type row;
        for (int offset = is_cubic ? -1 : 0; offset <= (is_cubic ? 2 : 1); ++offset) {
          const double neighbour = std::floor(source) + offset;
          const double distance = std::abs(source - neighbour);
          row.emplace_back(inside(neighbour), is_cubic ? cubic_weight(distance) : 1 - distance);
        }
        return row;
      });
}

Index padded_source(std::string_view mode, Index place, Index extent) {
  if (mode == "circular") return (place % extent + extent) % extent;
  if (mode == "replicate") return std::clamp<Index>(place, 0, extent - 1);
  return place < extent ? std::abs(place) : 2 * (extent - 1) - place;
}

Traced padded(const Call& call) {
  Traced x = call.self();
  const Dims lengths = call.integers("pad");
  ops::require(lengths.size() <= 2 * x.rank() && count_of(x.dims) > 0,
               "its padding does not fit its input");
  Dims before(x.rank());
  Dims after(x.rank());
  for (std::size_t number = 0; number < lengths.size(); ++number)
    (number % 2 == 0 ? before : after)[x.rank() - 1 - number / 2] = lengths[number];
  const std::string mode = call.text("mode", "constant");
  if (mode == "constant") return call.writer.pad(x, before, after, call.number("value", 0));
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    ops::require(before[axis] + x.dims[axis] + after[axis] <= 16 * max_window,
                 "its images are too large");
    Dims places;
    for (Index place = -before[axis]; place < x.dims[axis] + after[axis]; ++place)
      places.push_back(padded_source(mode, place, x.dims[axis]));
    x = call.writer.take(x, axis, places);
  }
  return x;
}

}  // namespace

void add_image_ops(Translators& ops) {
  ops.add("conv1d conv2d conv_transpose1d conv_transpose2d convolution", convolved);
  ops.add("max_pool1d max_pool2d max_pool2d_with_indices", [](const Call& call) {
    return max_over(call, as_image(call, call.floats()),
                    window_of(call, both_axes(call, "kernel_size", 1), true),
                    call.flag("ceil_mode", false));
  });
  ops.add("avg_pool1d avg_pool2d", average_pooled);
  ops.add("adaptive_avg_pool1d adaptive_avg_pool2d", adaptively_averaged);
  ops.add("adaptive_max_pool1d adaptive_max_pool2d", adaptive_maximum);
  ops.add(
      "upsample_nearest1d upsample_nearest2d _upsample_nearest_exact1d _upsample_nearest_exact2d "
      "upsample_linear1d upsample_bilinear2d upsample_bicubic2d",
      upsampled);
  ops.add("pad constant_pad_nd", padded);
}

}  // namespace mantissa::pt2
