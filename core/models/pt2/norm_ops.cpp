// Norms, softmax and reductions.
#include "core/graph/ops/batch_norm.hpp"
#include "core/graph/ops/pooling.hpp"
#include "core/models/pt2/call.hpp"

namespace mantissa::pt2 {
namespace {

using ReduceKind = ops::Reduce::Kind;

/// A value for each channel, in a shape that broadcasts over x.
Traced by_channel(const Call& call, const Traced& values, const Traced& x) {
  Dims dims(x.rank(), 1);
  dims.at(1) = x.dims.at(1);
  return call.writer.view(values, dims);
}

Traced with_weight_and_bias(const Call& call, Traced x, Autocast autocast) {
  for (const auto& [name, function] :
       {std::pair("weight", Function::Multiply), {"bias", Function::Add}}) {
    if (const auto term = call.weight(name, Role::Norm))
      x = call.writer.pointwise(
          {.function = function, .autocast = autocast, .is_fused_in_pytorch = true},
          {x, by_channel(call, *term, x)});
  }
  return x;
}

/// (x - mean) / sqrt(variance + eps), with the sums in FP32.
Traced standardised(const Call& call, const Traced& centred, const Traced& variance) {
  GraphWriter& writer = call.writer;
  const Traced shifted = writer.pointwise(Function::Add, {variance, call.number("eps", 1e-5)});
  return with_weight_and_bias(
      call,
      writer.pointwise(Function::Multiply,
                       {centred, writer.pointwise(Function::Power, {shifted, -0.5})}),
      Autocast::Lower);
}

/// `num_batches_tracked` moves in a node of its own, so it is found by its name.
Traced batch_counter(const Call& call, const std::string& mean) {
  const std::string name = mean.substr(0, mean.rfind('.') + 1) + "num_batches_tracked";
  std::vector<Parameter>& all = call.model.parameters;
  const auto found = std::find_if(all.begin(), all.end(), [&](const Parameter& each) {
    return each.name == name && each.role == Role::Counter && each.dims.empty();
  });
  const std::size_t index = found - all.begin();
  if (found == all.end())
    all.push_back(
        {.name = fmt::format("constant {}", index), .role = Role::Constant, .type = DType::F64});
  return call.writer.value(
      call.writer.graph().add_value({.name = all[index].name, .parameter = index}));
}

Traced batch_normalised(const Call& call) {
  GraphWriter& writer = call.writer;
  const Traced x = call.floats();
  const std::optional<Traced> mean = call.weight("running_mean", Role::Statistic);
  const std::optional<Traced> variance = call.weight("running_var", Role::Statistic);
  const auto minus = [&](const Traced& centre) {
    return writer.pointwise({.function = Function::Subtract, .autocast = Autocast::Float},
                            {x, centre});
  };
  if (!mean || !variance) {
    AxisOrder others = row_major_order(x.rank());
    std::erase(others, 1);
    const Traced centred = minus(writer.reduce(x, ReduceKind::Mean, others));
    return standardised(
        call, centred,
        writer.reduce(writer.pointwise(Function::Power, {centred, 2.0}), ReduceKind::Mean, others));
  }
  if (!call.flag("training", true)) {
    ++call.notes.evaluating_norms;
    return standardised(call, minus(by_channel(call, *mean, x)), by_channel(call, *variance, x));
  }
  ++call.notes.training_norms;
  const auto is_buffer = [&](const Traced& each) {
    return each.parameter && !each.op &&
           call.model.parameters[*each.parameter].role == Role::Statistic;
  };
  ops::require(is_buffer(*mean) && is_buffer(*variance),
               "its running statistics are not buffers of the model");
  const auto term = [&](std::string_view name, double otherwise) {
    const std::optional<Traced> given = call.weight(name, Role::Norm);
    return given ? *given
                 : writer.constant(Constant::generate(mean->dims, mean->dims,
                                                      [=](Constant::Place) { return otherwise; }));
  };
  const auto op = std::make_shared<ops::BatchNorm>(
      ops::BatchNorm::Attributes{call.number("eps"), call.number("momentum")});
  return writer.apply(
      op, {x, term("weight", 1), term("bias", 0), *mean, *variance,
           batch_counter(call, call.model.parameters[mean->parameter.value_or(0)].name)});
}

Traced group_normalised(const Call& call) {
  const Traced x = call.floats();
  const bool is_instance = call.node.name == "instance_norm";
  ops::require(!is_instance || !call.has("running_mean"),
               "track_running_stats=True is not supported");
  const Index groups = is_instance ? x.dims.at(1) : call.integer("num_groups");
  ops::require(groups > 0, "it has no groups");
  Dims dims = x.dims;
  dims.at(1) /= groups;
  dims.insert(dims.begin() + 1, groups);
  const Autocast autocast = is_instance ? Autocast::Promote : Autocast::Fp32;
  const auto op = std::make_shared<ops::RowNorm>(
      ops::RowNorm::Attributes{true, call.number("eps", 1e-5), x.rank() - 1, autocast});
  const Traced standard =
      call.writer.view(call.writer.apply(op, {call.writer.view(x, dims)}), x.dims);
  return with_weight_and_bias(call, standard, is_instance ? Autocast::Lower : autocast);
}

Traced row_normalised(const Call& call) {
  const bool is_rms = call.node.name == "rms_norm";
  std::vector inputs{call.floats()};
  if (const auto weight = call.weight("weight", Role::Norm)) inputs.push_back(*weight);
  const std::optional<Traced> bias = call.weight("bias", Role::Norm);
  const bool adds_bias_apart = bias && inputs.size() == 1;
  if (bias && !adds_bias_apart) inputs.push_back(*bias);
  const double epsilon = call.number("eps", is_rms ? std::numeric_limits<float>::epsilon() : 1e-5);
  Traced y = call.writer.apply(std::make_shared<ops::RowNorm>(ops::RowNorm::Attributes{
                                   !is_rms, epsilon, call.integers("normalized_shape").size()}),
                               inputs);
  return adds_bias_apart ? call.writer.pointwise(Function::Add, {y, *bias}) : y;
}

/// With no `dim`, all of them.
AxisOrder reduced_axes(const Call& call) {
  AxisOrder axes = call.axes("dim", call.self().rank());
  std::sort(axes.begin(), axes.end());
  return axes.empty() ? row_major_order(call.self().rank()) : axes;
}

Traced reduced_as(const Call& call, const Traced& x, ReduceKind kind) {
  const AxisOrder axes = reduced_axes(call);
  const bool pools =
      kind == ReduceKind::Mean && x.rank() == 4 && axes == AxisOrder{2, 3} && x.is_learned;
  return pools ? call.writer.apply(std::make_shared<ops::GlobalAvgPool>(), {x})
               : call.writer.reduce(x, kind, axes);
}

Traced as_result(const Call& call, const Traced& kept) {
  return call.writer.converted(call.writer.view(kept, call.result().dims), call.result_kind());
}

Traced extreme(const Call& call, double sign) {
  GraphWriter& writer = call.writer;
  if (call.has("other"))
    return writer.pointwise(sign > 0 ? Function::Maximum : Function::Minimum,
                            {call.self(), call.operand("other")}, call.result_kind());
  const auto with_sign = [&](const Traced& x) {
    return sign > 0 ? x : writer.pointwise(Function::Multiply, {x, sign});
  };
  return as_result(call, with_sign(reduced_as(call, with_sign(call.floats()), ReduceKind::Max)));
}

Traced variance_of(const Call& call) {
  GraphWriter& writer = call.writer;
  const Traced x = call.floats();
  const Traced mean = reduced_as(call, x, ReduceKind::Mean);
  const Index count = numel(x.dims) / numel(mean.dims);
  const double correction = call.number("correction", call.flag("unbiased", true) ? 1 : 0);
  ops::require(correction == 0 || !writer.grows_with_batch(count),
               "over the batch, only correction=0 is supported");
  const Traced centred =
      writer.pointwise({.function = Function::Subtract, .autocast = Autocast::Float}, {x, mean});
  const Traced biased =
      reduced_as(call, writer.pointwise(Function::Power, {centred, 2.0}), ReduceKind::Mean);
  const Traced variance = writer.pointwise(
      Function::Multiply, {biased, 1 / (1 - correction / static_cast<double>(count))});
  return as_result(call, call.node.name == "std"
                             ? writer.pointwise(Function::Power, {variance, 0.5})
                             : variance);
}

Traced vector_norm(const Call& call) {
  GraphWriter& writer = call.writer;
  const double order = call.number("ord", call.number("p", 2));
  ops::require(order >= 1 && std::isfinite(order), "only finite orders from 1 are supported");
  const Traced sizes = order == 2 ? call.floats() : writer.pointwise(Function::Abs, {call.self()});
  const Traced sum = reduced_as(
      call,
      writer.pointwise({.function = Function::Power, .autocast = Autocast::Float}, {sizes, order}),
      ReduceKind::Sum);
  // As in PyTorch, a vector of zeros gets a gradient of zero, where the root's would be infinite.
  const Traced positive =
      writer.pointwise(Function::Clamp, {sum, double{std::numeric_limits<float>::min()}, HUGE_VAL});
  return as_result(call, writer.pointwise(Function::Power, {positive, 1 / order}));
}

Traced log_sum_exp(const Call& call) {
  GraphWriter& writer = call.writer;
  const Traced x = call.floats();
  const Traced largest =
      reduced_as(call, writer.view(x, x.dims, {.stops_gradient = true}), ReduceKind::Max);
  const Traced shifted =
      writer.pointwise({.function = Function::Subtract, .autocast = Autocast::Fp32}, {x, largest});
  const Traced sum = reduced_as(call, writer.pointwise(Function::Exp, {shifted}), ReduceKind::Sum);
  return as_result(
      call, writer.pointwise(Function::Add, {writer.pointwise(Function::Log, {sum}), largest}));
}

}  // namespace

void add_norm_ops(Translators& ops) {
  ops.add("batch_norm", batch_normalised);
  ops.add("group_norm instance_norm", group_normalised);
  ops.add("layer_norm rms_norm", row_normalised);
  ops.add("softmax _softmax log_softmax _log_softmax", [](const Call& call) {
    const Traced x = call.floats();
    return call.writer.apply(
        std::make_shared<ops::Softmax>(call.axis("dim", x.rank()),
                                       call.node.name.ends_with("log_softmax")),
        {x});
  });
  ops.add("sum", [](const Call& call) {
    return as_result(call, reduced_as(call, call.floats(), ReduceKind::Sum));
  });
  ops.add("mean", [](const Call& call) {
    return as_result(call, reduced_as(call, call.floats(), ReduceKind::Mean));
  });
  ops.add("amax max any", [](const Call& call) { return extreme(call, 1); });
  ops.add("amin min all", [](const Call& call) { return extreme(call, -1); });
  ops.add("var std", variance_of);
  ops.add("linalg_vector_norm norm", vector_norm);
  ops.add("logsumexp", log_sum_exp);
}

}  // namespace mantissa::pt2
