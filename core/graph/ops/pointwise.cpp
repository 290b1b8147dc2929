#include "core/graph/ops/pointwise.hpp"

#include <fmt/ranges.h>

#include "core/graph/ops/shape_checks.hpp"
#include "core/graph/ops/views.hpp"

namespace mantissa::ops {
namespace {

using Numbers = std::array<std::optional<double>, 3>;

/// The numbers, and between them the node's inputs from the first on.
std::array<Strided, 3> map_operands(Lowering& to, const Numbers& numbers, const Dims& dims) {
  const std::vector<Dims> inputs = to.input_dims();
  std::array<Strided, 3> operands;
  std::size_t input = 0;
  for (std::size_t operand = 0; operand < numbers.size(); ++operand) {
    if (const std::optional<double>& number = numbers.at(operand)) {
      operands.at(operand) = Strided::of_constant(*number);
    } else {
      operands.at(operand) = broadcast_to(to.strided_input(input), inputs[input], dims);
      ++input;
    }
  }
  return operands;
}

/// As in PyTorch, a result lies as the first input of its shape does.
Layout result_layout(const Lowering& to) {
  const std::vector<Dims> inputs = to.input_dims();
  const auto found = std::find(inputs.begin(), inputs.end(), to.output_dims());
  return found == inputs.end() ? default_layout(to.output_dims())
                               : to.layout_of(found - inputs.begin());
}

/// `map` lacks only its result, which is summed to the shape of the node's output.
void emit_gradient(Lowering& to, op::Map map) {
  const Dims dims = map.extents;
  const Strided dx = to.strided_output(0, to.layout_of_primal(0));
  const Strided spread = broadcast_to(dx, to.output_dims(), dims);
  if (numel(dims) == numel(to.output_dims())) {
    map.out = spread;
    to.emit(std::move(map));
    return;
  }
  Strided terms = map.dy;
  if (map.function != Function::Add) {
    const Layout layout = to.layout_of(to.input_dims().size() - 1);
    terms = map.out = {to.temporary(layout, to.type_of(map.dy.tensor)),
                       dense_strides(dims, layout.order)};
    to.emit(std::move(map));
  }
  to.emit(op::Reduce{op::Reduction::Sum, dims, terms, spread}, " sum");
}

/// The maxima share the gradient, as they do for `torch.amax`. The inputs are x, y and dy.
void lower_max_gradient(Lowering& to) {
  const Dims dims = to.output_dims();
  const Dims few = to.input_dims()[1];
  const Strided dx = to.strided_output(0, to.layout_of_primal(0));
  const Layout layout = row_major_layout(few);
  const Strided shares{to.temporary(layout, accumulator_of(to.type_of(dx.tensor))),
                       row_major_strides(few)};
  to.emit(op::Map{Function::Equal,
                  dims,
                  dx,
                  {to.strided_input(0), broadcast_to(to.strided_input(1), few, dims), {}}});
  to.emit(op::Reduce{op::Reduction::Sum, dims, dx, broadcast_to(shares, few, dims)});
  to.emit(op::Map{Function::Divide, few, shares, {to.strided_input(2), shares, {}}});
  to.emit(op::Map{Function::Multiply, dims, dx, {dx, broadcast_to(shares, few, dims), {}}});
}

/// From the node's first input, by the table that is its second.
void lower_resampling(Lowering& to, std::size_t axis) {
  const Dims from = to.input_dims()[0];
  const Dims dims = to.output_dims();
  const Layout layout = to.layout_of(0);
  const Index inner = dense_strides(from, layout.order)[axis];
  to.emit(op::Resample{to.input(0, layout), to.input(1),
                       to.output(0, row_layout(dims, layout.order)),
                       numel(from) / from[axis] / inner, from[axis], dims[axis], inner});
}

Constant table_of(const AxisMix& mix) {
  std::vector<double> table{0};
  for (const auto& row : mix) table.push_back(table.back() + static_cast<double>(row.size()));
  for (const auto& row : mix) {
    for (const auto& [source, weight] : row)
      table.insert(table.end(), {static_cast<double>(source), weight});
  }
  const Dims dims{std::ssize(table)};
  return {dims, std::move(table), DType::F64};
}

}  // namespace

std::size_t Pointwise::input_of(std::size_t operand) const {
  const auto before = std::span(attributes_.numbers).first(operand);
  return std::count(before.begin(), before.end(), std::nullopt);
}

std::string Pointwise::name() const {
  const auto& [function, numbers, autocast, integer_type, is_fused] = attributes_;
  const bool shows_number =
      numbers[1] && (function <= Function::NotEqual && function != Function::Copy);
  return std::string(info(function).name) +
         (shows_number ? fmt::format("[{}]", numbers[1].value_or(0)) : "");
}

std::string Pointwise::pytorch_module(std::span<const Dims> /*inputs*/) const {
  return fmt::format("Operator(torch.{})", info(attributes_.function).name);
}

std::vector<Output> Pointwise::infer(std::span<const Dims> inputs) const {
  return {{broadcast(inputs), "", attributes_.integer_type}};
}

Precision Pointwise::precision() const {
  if (attributes_.integer_type) return {{}, {Result::Fixed}};
  return {std::vector(3, Use::Promoted), {Result::Activation}, attributes_.autocast};
}

Cost Pointwise::cost(std::span<const Dims> inputs) const {
  const double y = count_of(output_dims(inputs));
  if (attributes_.is_fused_in_pytorch) return {y};
  double values = y;
  for (const Dims& input : inputs) values += count_of(input);
  return Cost::memory_bound(y, values);
}

Saved Pointwise::saved_by_pytorch(std::span<const Dims> /*inputs*/) const {
  if (attributes_.is_fused_in_pytorch) return {.is_in_place = true};
  return {.what_gradients_read = true};
}

void lower_sum(Lowering& to) {
  const Layout layout = to.layout_of(0);
  to.emit(op::Add{to.input(0, layout), to.input(1, layout), to.output(0, layout)});
}

void Pointwise::lower(Lowering& to) const {
  const Dims dims = to.output_dims();
  const Layout layout = result_layout(to);
  const op::Map map{attributes_.function, dims, to.strided_output(0, layout),
                    map_operands(to, attributes_.numbers, dims)};
  const DType type = to.type_of(map.out.tensor);
  const auto is_like_result = [&](const Strided& operand) {
    return operand.tensor != no_tensor && to.type_of(operand.tensor) == type &&
           operand.offset == 0 && is_dense(dims, operand.strides, layout.order);
  };
  const bool is_plain_sum = map.function == Function::Add && is_floating(type) &&
                            to.input_dims() == std::vector(2, dims) &&
                            is_like_result(map.operands[0]) && is_like_result(map.operands[1]);
  is_plain_sum ? lower_sum(to) : to.emit(map);
}

void Pointwise::gradient(Backprop& back) const {
  for (std::size_t operand = attributes_.numbers.size(); operand-- > 0;) {
    if (!attributes_.numbers.at(operand) && back.wants(input_of(operand)) &&
        info(attributes_.function).gradient_reads.at(operand) != "-")
      add_gradient(back, operand);
  }
}

void Pointwise::add_gradient(Backprop& back, std::size_t operand) const {
  const Function function = attributes_.function;
  const std::size_t input = input_of(operand);
  const std::vector<Dims> dims = back.input_dims();
  const double y = count_of(output_dims(dims));
  const bool passes_on =
      function <= Function::Add || (function == Function::Subtract && operand == 0);
  if (passes_on && count_of(dims[input]) == y) {
    back.pass_through(input, Use::Promoted);
    return;
  }

  // An operand that the gradient does not read becomes a number, so that it need not be kept.
  Numbers numbers = attributes_.numbers;
  std::vector<ValueId> reads;
  for (std::size_t other = 0; other < numbers.size(); ++other) {
    if (numbers.at(other)) continue;
    if (info(function).gradient_reads.at(operand).find("abc"[other]) == std::string_view::npos) {
      numbers.at(other) = 0;
    } else {
      reads.push_back(back.forward().inputs[input_of(other)]);
    }
  }
  reads.push_back(back.dy());
  const Cost cost = attributes_.is_fused_in_pytorch
                        ? Cost{y}
                        : Cost::memory_bound(y, static_cast<double>(reads.size() + 1) * y);
  back.emit({name() + ".gradient",
             {std::vector(reads.size(), Use::Promoted), {Result::LikePrimal}},
             cost,
             [=](Lowering& to) {
               const std::size_t dy = to.input_dims().size() - 1;
               const Dims extents = to.input_dims()[dy];
               emit_gradient(to, {passes_on ? Function::Add : function,
                                  extents,
                                  {},
                                  map_operands(to, numbers, extents),
                                  static_cast<int>(operand),
                                  to.strided_input(dy)});
             }},
            reads, {input});
}

std::optional<Constant> Pointwise::fold(std::span<const Constant> inputs, const Dims& dims) const {
  std::vector<Constant> operands;
  std::vector<Dims> varying;
  auto input = inputs.begin();
  for (const std::optional<double>& number : attributes_.numbers) {
    operands.push_back(number ? Constant::filled(dims, *number) : input++->expanded(dims));
    varying.push_back(operands.back().varying());
  }
  return Constant::generate(
      dims, broadcast(varying),
      [&](Constant::Place place) {
        const double value = function_value(attributes_.function, operands[0].at(place),
                                            operands[1].at(place), operands[2].at(place));
        return attributes_.integer_type ? std::trunc(value) : value;
      },
      attributes_.integer_type.value_or(DType::F32));
}

std::string Reduce::name() const {
  constexpr std::array names{"sum", "mean", "amax"};
  return fmt::format("{}[dim {}]", names.at(static_cast<std::size_t>(kind_)),
                     fmt::join(axes_, ", "));
}

std::vector<Output> Reduce::infer(std::span<const Dims> inputs) const {
  Dims dims = inputs[0];
  for (const std::size_t axis : axes_) {
    require(axis < dims.size(), "its input of {} has no dimension {}", to_text(inputs[0]), axis);
    dims[axis] = 1;
  }
  return {{dims}};
}

Precision Reduce::precision() const {
  return {{Use::Promoted},
          {Result::Activation},
          kind_ == Kind::Sum ? Autocast::Fp32 : Autocast::Promote};
}

Cost Reduce::cost(std::span<const Dims> inputs) const {
  const double x = count_of(inputs[0]);
  return Cost::memory_bound(x, x + count_of(output_dims(inputs)));
}

void Reduce::lower(Lowering& to) const {
  const Dims x = to.input_dims()[0];
  const Dims y = to.output_dims();
  const Strided out = to.strided_output(0, row_layout(y, to.layout_of(0).order));
  to.emit(op::Reduce{kind_ == Kind::Max ? op::Reduction::Max : op::Reduction::Sum, x,
                     to.strided_input(0), broadcast_to(out, y, x),
                     kind_ == Kind::Mean ? count_of(y) / count_of(x) : 1});
}

void Reduce::gradient(Backprop& back) const {
  const Node& node = back.forward();
  const Cost each = cost(back.input_dims());
  if (kind_ == Kind::Max) {
    back.emit({name() + ".gradient",
               {{Use::Promoted, Use::Promoted, Use::Promoted}, {Result::LikePrimal}},
               each,
               lower_max_gradient},
              {node.inputs[0], node.outputs[0], back.dy()}, {0});
    return;
  }
  back.emit({name() + ".gradient",
             {{Use::Promoted}, {Result::LikePrimal}},
             each,
             [is_mean = kind_ == Kind::Mean](Lowering& to) {
               const Dims x = to.output_dims();
               const Dims y = to.input_dims()[0];
               to.emit(op::Map{Function::Divide,
                               x,
                               to.strided_output(0, to.layout_of_primal(0)),
                               {broadcast_to(to.strided_input(0), y, x),
                                Strided::of_constant(is_mean ? count_of(x) / count_of(y) : 1),
                                {}}});
             }},
            {back.dy()}, {0});
}

std::optional<Constant> Reduce::fold(std::span<const Constant> inputs, const Dims& dims) const {
  const Constant& x = inputs[0];
  Dims varying = x.varying();
  Dims terms(dims.size(), 1);
  for (const std::size_t axis : axes_) terms[axis] = x.dims[axis], varying[axis] = 1;
  if (count_of(terms) * count_of(varying) > Constant::max_values) return std::nullopt;
  return Constant::generate(dims, varying, [&](Constant::Place place) {
    double total = kind_ == Kind::Max ? -HUGE_VAL : 0;
    Dims at(place.size());
    for_each_place(terms, [&](Constant::Place term) {
      std::transform(place.begin(), place.end(), term.begin(), at.begin(), std::plus());
      total = kind_ == Kind::Max ? std::max(total, x.at(at)) : total + x.at(at);
    });
    return kind_ == Kind::Mean ? total / count_of(terms) : total;
  });
}

std::array<Constant, 2> Resample::tables(const AxisMix& mix, Index from) {
  AxisMix transposed(from);
  for (Index row = 0; row < std::ssize(mix); ++row) {
    for (const auto& [source, weight] : mix[row]) {
      require(source >= 0 && source < from, "it reads place {} of only {}", source, from);
      transposed[source].emplace_back(row, weight);
    }
  }
  return {table_of(mix), table_of(transposed)};
}

std::string Resample::name() const {
  return fmt::format("resample[dim {}]", axis_);
}

std::vector<Output> Resample::infer(std::span<const Dims> inputs) const {
  Dims dims = inputs[0];
  dims.at(axis_) = to_;
  return {{dims}};
}

Cost Resample::cost(std::span<const Dims> inputs) const {
  const double y = count_of(output_dims(inputs));
  return Cost::memory_bound(2 * y, count_of(inputs[0]) + y);
}

void Resample::lower(Lowering& to) const {
  lower_resampling(to, axis_);
}

void Resample::gradient(Backprop& back) const {
  back.emit({name() + ".gradient",
             {{Use::Promoted}, {Result::LikePrimal}},
             cost(back.input_dims()),
             [axis = axis_](Lowering& to) { lower_resampling(to, axis); }},
            {back.dy(), back.forward().inputs[2]}, {0});
}

std::optional<Constant> Resample::fold(std::span<const Constant> inputs, const Dims& dims) const {
  const std::vector<double> table = inputs[1].values();
  Dims varying = inputs[0].varying();
  varying[axis_] = to_;
  if (count_of(varying) / static_cast<double>(to_) * table[to_] > Constant::max_values)
    return std::nullopt;
  return Constant::generate(dims, varying, [&](Constant::Place place) {
    Dims source(place.begin(), place.end());
    double sum = 0;
    for (auto pair = static_cast<Index>(table[place[axis_]]);
         pair < static_cast<Index>(table[place[axis_] + 1]); ++pair) {
      source[axis_] = static_cast<Index>(table[to_ + 1 + 2 * pair]);
      sum += table[to_ + 2 + 2 * pair] * inputs[0].at(source);
    }
    return sum;
  });
}

std::string Dropout::name() const {
  return fmt::format("dropout[{}]", probability_);
}

std::string Dropout::pytorch_module(std::span<const Dims> /*inputs*/) const {
  return fmt::format("nn.Dropout({})", probability_);
}

Precision Dropout::precision() const {
  if (probability_ == 0) return {{Use::AsStored}, {Result::View}};
  return {{Use::Promoted}, {Result::Activation}};
}

Cost Dropout::cost(std::span<const Dims> inputs) const {
  const double x = count_of(inputs[0]);
  return probability_ == 0 ? Cost() : Cost::memory_bound(x, 2.5 * x);
}

// On a GPU, its mask has a byte for each value.
Saved Dropout::saved_by_pytorch(std::span<const Dims> inputs) const {
  return {.extra_bytes = probability_ == 0 ? 0 : count_of(inputs[0]),
          .is_in_place = probability_ == 0};
}

void Dropout::lower(Lowering& to) const {
  if (probability_ == 0) {
    to.view(to.strided_input(0));
    return;
  }
  to.emit(op::Dropout{to.dropout_mask(probability_), to.output_dims(), to.strided_input(0),
                      to.strided_output(0, to.layout_of(0))});
}

void Dropout::gradient(Backprop& back) const {
  back.emit({name(), precision(), cost(back.input_dims()),
             [again = *this](Lowering& to) { again.lower(to); }},
            {back.dy()}, {0});
}

std::string Bernoulli::name() const {
  return fmt::format("bernoulli[{:.4g}]", 1 - probability_);
}

void Bernoulli::lower(Lowering& to) const {
  to.emit(op::Dropout{to.dropout_mask(probability_), dims_.dims, Strided::of_constant(mean_),
                      to.strided_output(0, default_layout(dims_.dims))});
}

}  // namespace mantissa::ops
