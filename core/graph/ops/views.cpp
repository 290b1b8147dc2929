#include "core/graph/ops/views.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/graph/ops/shape_checks.hpp"

namespace mantissa::ops {
namespace {

/// A backward node that is a view of dy.
template <class Viewed>
GradientOp gradient_view(std::string name, const Viewed& viewed) {
  return {std::move(name), {{Use::AsStored}, {Result::View}}, {}, [=](Lowering& to) {
            to.view(viewed(to.strided_input(0)));
          }};
}

Dims permuted(const Dims& values, const AxisOrder& axes) {
  Dims result;
  result.reserve(axes.size());
  for (const std::size_t axis : axes) result.push_back(values[axis]);
  return result;
}

Strided inside_padding(Strided padded, const Dims& before) {
  padded.offset =
      std::inner_product(before.begin(), before.end(), padded.strides.begin(), padded.offset);
  return padded;
}

/// If a reshaped image must be copied, it is copied once: to where its channels are last again.
Layout layout_for_copy(const Dims& from, const Dims& strides, const Dims& to) {
  const bool stays_image = to.size() == 4 && from.size() >= 2 && strides.back() != 1 &&
                           std::equal(to.begin() + 2, to.end(), from.end() - 2);
  const std::optional<Dims> wanted =
      stays_image ? view_strides(to, dense_strides(to, default_layout(to).order), from)
                  : std::nullopt;
  return wanted ? row_layout(from, memory_order(*wanted)) : row_major_layout(from);
}

}  // namespace

void ViewOp::lower(Lowering& to) const {
  to.view(viewed(to.strided_input(0), to.input_dims()[0], to.output_dims()));
}

std::optional<Constant> ViewOp::fold(std::span<const Constant> inputs, const Dims& dims) const {
  return inputs[0].viewed(dims, viewed(inputs[0].strided, inputs[0].dims, dims));
}

std::string View::pytorch_module(std::span<const Dims> /*inputs*/) const {
  if (dims_.dims.size() == 2) return "nn.Flatten()";
  return fmt::format("Operator(lambda x: x.reshape(-1, {}))",
                     fmt::join(std::span(dims_.dims).subspan(1), ", "));
}

std::vector<Output> View::infer(std::span<const Dims> inputs) const {
  require(count_of(dims_.dims) == count_of(inputs[0]), "{} cannot be viewed as {}",
          to_text(inputs[0]), to_text(dims_.dims));
  return {{dims_.dims}};
}

Cost View::cost(std::span<const Dims> inputs) const {
  return options_.pytorch_copies ? Cost::memory_bound(0, 2 * count_of(inputs[0])) : Cost();
}

void View::lower(Lowering& to) const {
  const Dims from = to.input_dims()[0];
  Strided input = to.strided_input(0);
  if (!view_strides(from, input.strides, dims_.dims))
    input = to.strided_input(0, layout_for_copy(from, input.strides, dims_.dims));
  input.strides = view_strides(from, input.strides, dims_.dims).value_or(Dims());
  to.view(std::move(input));
}

void View::gradient(Backprop& back) const {
  if (!options_.stops_gradient) back.pass_through(0, Use::AsStored);
}

std::shared_ptr<const OpDef> View::rebatched(Index from, Index to) const {
  return std::make_shared<View>(dims_.rebatched(from, to), options_);
}

std::optional<Constant> View::fold(std::span<const Constant> inputs, const Dims& dims) const {
  const Constant& x = inputs[0];
  if (auto strides = view_strides(x.dims, x.strided.strides, dims))
    return x.viewed(dims, {.strides = std::move(*strides), .offset = x.strided.offset});
  // Leading axes along which it does not vary, such as the batch, stay so.
  Dims varying = x.dims;
  Dims result = dims;
  for (std::size_t axis = 0; axis < std::min(dims.size(), x.dims.size()) &&
                             dims[axis] == x.dims[axis] && x.varying()[axis] == 1;
       ++axis)
    varying[axis] = result[axis] = 1;
  const Constant copy = Constant::generate(
      varying, varying, [&](Constant::Place place) { return x.at(place); }, x.type);
  return Constant(result, copy.values(), x.type).expanded(dims);
}

std::string Permute::name() const {
  return fmt::format("permute[{}]", fmt::join(axes_, ", "));
}

std::vector<Output> Permute::infer(std::span<const Dims> inputs) const {
  const AxisOrder all = row_major_order(inputs[0].size());
  require(std::is_permutation(axes_.begin(), axes_.end(), all.begin(), all.end()),
          "its axes do not fit its input of {}", to_text(inputs[0]));
  return {{permuted(inputs[0], axes_)}};
}

Strided Permute::viewed(Strided input, const Dims& /*from*/, const Dims& /*to*/) const {
  input.strides = permuted(input.strides, axes_);
  return input;
}

AxisOrder Permute::inverse(const AxisOrder& axes) {
  AxisOrder result(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) result[axes[axis]] = axis;
  return result;
}

void Permute::gradient(Backprop& back) const {
  const Permute undo(inverse(axes_));
  back.emit(
      gradient_view(undo.name(), [undo](Strided dy) { return undo.viewed(std::move(dy), {}, {}); }),
      {back.dy()}, {0});
}

std::string Slice::name() const {
  return fmt::format("slice[dim {}, from {}{}]", part_.axis, part_.start,
                     part_.step > 1 ? fmt::format(", step {}", part_.step) : "");
}

std::vector<Output> Slice::infer(std::span<const Dims> inputs) const {
  Dims dims = inputs[0];
  require(part_.axis < dims.size() && part_.start >= 0 && part_.count > 0 && part_.step > 0 &&
              part_.start + (part_.count - 1) * part_.step < dims[part_.axis],
          "its slice is empty, or lies outside its input of {}", to_text(dims));
  dims[part_.axis] = part_.count;
  return {{dims}};
}

std::vector<Output> Expand::infer(std::span<const Dims> inputs) const {
  require(broadcast(std::array{inputs[0], dims_.dims}) == dims_.dims, "{} cannot be expanded to {}",
          to_text(inputs[0]), to_text(dims_.dims));
  return {{dims_.dims}};
}

void Expand::gradient(Backprop& back) const {
  const double values = count_of(dims_.dims);
  back.emit({"sum",
             {{Use::AsStored}, {Result::LikePrimal}},
             Cost::memory_bound(values, values),
             [](Lowering& to) {
               const Dims dims = to.input_dims()[0];
               to.emit(op::Reduce{op::Reduction::Sum, dims, to.strided_input(0),
                                  broadcast_to(to.strided_output(0, to.layout_of_primal(0)),
                                               to.output_dims(), dims)});
             }},
            {back.dy()}, {0});
}

std::shared_ptr<const OpDef> Expand::rebatched(Index from, Index to) const {
  return std::make_shared<Expand>(dims_.rebatched(from, to));
}

std::string Concat::name() const {
  return fmt::format("cat[dim {}]", axis_);
}

std::vector<Output> Concat::infer(std::span<const Dims> inputs) const {
  Dims dims = inputs[0];
  require(axis_ < dims.size(), "its input of {} has no dimension {}", to_text(dims), axis_);
  for (const Dims& other : inputs.subspan(1)) {
    Dims wanted = dims;
    if (other.size() == dims.size()) wanted[axis_] = other[axis_];
    require(other == wanted, "{} and {} cannot be concatenated", to_text(inputs[0]),
            to_text(other));
    dims[axis_] += other[axis_];
  }
  return {{dims}};
}

Cost Concat::cost(std::span<const Dims> inputs) const {
  return Cost::memory_bound(0, 2 * count_of(output_dims(inputs)));
}

void Concat::lower(Lowering& to) const {
  const std::vector<Dims> dims = to.input_dims();
  const auto longest = std::max_element(
      dims.begin(), dims.end(), [&](const Dims& a, const Dims& b) { return a[axis_] < b[axis_]; });
  const Strided whole = to.strided_output(
      0, row_layout(to.output_dims(), to.layout_of(longest - dims.begin()).order));
  AxisPart part{axis_};
  for (std::size_t input = 0; input < dims.size(); part.start += dims[input++][axis_])
    to.emit(copy_op(dims[input], part.of(whole), to.strided_input(input)));
}

void Concat::gradient(Backprop& back) const {
  const std::vector<Dims> dims = back.input_dims();
  AxisPart part{axis_};
  for (std::size_t input = 0; input < dims.size(); part.start += dims[input++][axis_]) {
    if (back.wants(input))
      back.emit(
          gradient_view(Slice(part).name(), [part](Strided dy) { return part.of(std::move(dy)); }),
          {back.dy()}, {input});
  }
}

std::optional<Constant> Concat::fold(std::span<const Constant> inputs, const Dims& dims) const {
  Dims varying(dims.size(), 1);
  for (const Constant& input : inputs) {
    const Dims own = input.varying();
    std::transform(own.begin(), own.end(), varying.begin(), varying.begin(),
                   [](Index a, Index b) { return std::max(a, b); });
  }
  varying[axis_] = dims[axis_];
  return Constant::generate(
      dims, varying,
      [&](Constant::Place place) {
        Dims within(place.begin(), place.end());
        auto input = inputs.begin();
        while (within[axis_] >= input->dims[axis_]) within[axis_] -= input++->dims[axis_];
        return input->at(within);
      },
      inputs[0].type);
}

std::vector<Output> Pad::infer(std::span<const Dims> inputs) const {
  Dims dims = inputs[0];
  require(dims.size() == before_.size(), "its padding does not fit its input of {}", to_text(dims));
  for (std::size_t axis = 0; axis < dims.size(); ++axis) dims[axis] += before_[axis] + after_[axis];
  return {{dims}};
}

Cost Pad::cost(std::span<const Dims> inputs) const {
  return Cost::memory_bound(0, 2 * count_of(inputs[0]) + count_of(output_dims(inputs)), 2);
}

void Pad::lower(Lowering& to) const {
  const Dims dims = to.output_dims();
  const Strided padded = to.strided_output(0, row_layout(dims, to.layout_of(0).order));
  to.emit(copy_op(dims, padded, Strided::of_constant(value_)), " fill");
  to.emit(copy_op(to.input_dims()[0], inside_padding(padded, before_), to.strided_input(0)));
}

void Pad::gradient(Backprop& back) const {
  back.emit(gradient_view(
                "pad.gradient",
                [before = before_](Strided dy) { return inside_padding(std::move(dy), before); }),
            {back.dy()}, {0});
}

std::optional<Constant> Pad::fold(std::span<const Constant> inputs, const Dims& dims) const {
  const Constant& x = inputs[0];
  Dims varying = x.varying();
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != x.dims[axis]) varying[axis] = dims[axis];
  }
  return Constant::generate(
      dims, varying,
      [&](Constant::Place place) {
        Dims within(place.begin(), place.end());
        for (std::size_t axis = 0; axis < dims.size(); ++axis) {
          within[axis] -= before_[axis];
          if (within[axis] < 0 || within[axis] >= x.dims[axis]) return value_;
        }
        return x.at(within);
      },
      x.type);
}

}  // namespace mantissa::ops
