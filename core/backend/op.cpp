#include "core/backend/op.hpp"

namespace mantissa {
namespace {

Access uses(const op::Convert& op) {
  return {{op.x}, {op.y}};
}

Access uses(const op::Quantize& op) {
  return {{op.x}, {op.y}, op.x};
}

Access uses(const op::Pack& op) {
  return {{op.x, op.history, op.control}, {op.packed, op.amax}};
}

Access uses(const op::Unpack& op) {
  return {{op.packed}, {op.y}};
}

Access uses(const op::TrackAmax& op) {
  return {{op.amax, op.history}, {op.history}};
}

Access uses(const op::SaveSigns& op) {
  return {{op.x}, {op.signs}};
}

Access uses(const op::SignGradient& op) {
  return {{op.signs, op.dy}, {op.dx}, op.dy};
}

Access uses(const op::Add& op) {
  return {{op.a, op.b}, {op.sum}, op.a};
}

Access uses(const op::MatMul& op) {
  return {{op.a, op.b, op.bias}, {op.out}};
}

Access uses(const op::ChannelSum& op) {
  return {{op.x}, {op.sum}};
}

Access uses(const op::AddBias& op) {
  return {{op.x, op.bias}, {op.y}, op.x};
}

Access uses(const op::ScaleChannels& op) {
  return {{op.x, op.gate}, {op.y}, op.x};
}

Access uses(const op::GateGradient& op) {
  return {{op.x, op.dy}, {op.dgate}};
}

template <class Convolution>
Access convolution_uses(const Convolution& op) {
  if (op.result == op::ConvResult::Output) return {{op.input, op.filter}, {op.output}};
  if (op.result == op::ConvResult::Input) return {{op.output, op.filter}, {op.input}};
  return {{op.input, op.output}, {op.filter}};
}

Access uses(const op::Convolve& op) {
  Access access = convolution_uses(op);
  access.writes.insert(access.writes.end(), {op.mean, op.variance});
  return access;
}

Access uses(const op::Depthwise& op) {
  return convolution_uses(op);
}

Access uses(const op::Activate& op) {
  return {{op.x}, {op.y}, op.x};
}

Access uses(const op::ActivateBackward& op) {
  return {{op.kept, op.dy}, {op.dx}, op.dy};
}

Access uses(const op::BatchStatistics& op) {
  return {{op.x}, {op.mean, op.variance}};
}

Access uses(const op::Normalize& op) {
  const op::NormTerms& terms = op.terms;
  return {{op.x, terms.mean, terms.variance, terms.gamma, terms.beta, op.residual}, {op.y}, op.x};
}

Access uses(const op::NormalizeBackward& op) {
  const op::NormTerms& terms = op.terms;
  return {{op.x, op.dy, terms.mean, terms.variance, terms.gamma, terms.beta},
          {op.dx, op.dgamma, op.dbeta},
          op.dy};
}

Access uses(const op::TrackStatistics& op) {
  return {{op.mean, op.variance, op.running_mean, op.running_variance, op.batches},
          {op.running_mean, op.running_variance, op.batches}};
}

Access uses(const op::MaxPool& op) {
  return {{op.x}, {op.y, op.choice}};
}

Access uses(const op::MaxPoolBackward& op) {
  return {{op.choice, op.dy}, {op.dx}};
}

Access uses(const op::AveragePool& op) {
  return {{op.x}, {op.y}};
}

Access uses(const op::AveragePoolBackward& op) {
  return {{op.dy}, {op.dx}};
}

Access uses(const op::Loss& op) {
  return {{op.prediction, op.target, op.control}, {op.loss, op.gradient}};
}

Access uses(const op::Update& op) {
  Access access{{op.control, op.clock}, {op.control}};
  for (const op::UpdateSlot& slot : op.slots) {
    access.reads.push_back(slot.gradient);
    for (const TensorId kept :
         {slot.weight, slot.master, slot.first_moment, slot.second_moment, slot.compensation}) {
      access.reads.push_back(kept);
      access.writes.push_back(kept);
    }
  }
  return access;
}

bool lie_alike(const Strided& a, const Strided& b) {
  return a.strides == b.strides && a.offset == b.offset;
}

Access uses(const op::Map& op) {
  const std::array inputs{&op.dy, op.operands.data(), &op.operands[1], &op.operands[2]};
  Access access{{}, {op.out.tensor}};
  for (const Strided* input : inputs) {
    access.reads.push_back(input->tensor);
    const bool is_read_in_step =
        std::all_of(inputs.begin(), inputs.end(), [&](const Strided* other) {
          return other->tensor != input->tensor || lie_alike(*other, op.out);
        });
    if (access.reusable == no_tensor && is_read_in_step) access.reusable = input->tensor;
  }
  return access;
}

Access uses(const op::Reduce& op) {
  return {{op.x.tensor}, {op.out.tensor}};
}

Access uses(const op::Resample& op) {
  return {{op.x, op.table}, {op.y}};
}

Access uses(const op::Dropout& op) {
  return {
      {op.x.tensor, op.mask.clock}, {op.y.tensor}, lie_alike(op.x, op.y) ? op.x.tensor : no_tensor};
}

Access uses(const op::Augment& op) {
  return {{op.x, op.clock}, {op.y}};
}

Access uses(const op::Embed& op) {
  return {{op.table, op.indices}, {op.y}};
}

Access uses(const op::EmbedBackward& op) {
  return {{op.dy, op.indices}, {op.dtable}};
}

Access uses(const op::RowNorm& op) {
  return {{op.x, op.terms.gamma, op.terms.beta}, {op.y}};
}

Access uses(const op::RowNormBackward& op) {
  return {{op.x, op.dy, op.terms.gamma}, {op.dx, op.dgamma, op.dbeta}};
}

Access uses(const op::Softmax& op) {
  return {{op.x}, {op.y}, op.x};
}

Access uses(const op::SoftmaxBackward& op) {
  return {{op.y, op.dy}, {op.dx}, op.dy};
}

std::vector<TensorId> read_by(const op::AttentionTerms& terms) {
  return {terms.q.tensor, terms.k.tensor, terms.v.tensor, terms.mask.tensor, terms.dropout.clock};
}

Access uses(const op::Attention& op) {
  return {read_by(op.terms), {op.terms.y.tensor, op.terms.log_sums}};
}

Access uses(const op::AttentionBackward& op) {
  Access access{read_by(op.terms), {op.dq.tensor, op.dk.tensor, op.dv.tensor}};
  access.reads.insert(access.reads.end(), {op.terms.y.tensor, op.terms.log_sums, op.dy.tensor});
  return access;
}

}  // namespace

// Losses, counters, tables and control blocks are always F64, so they say nothing of the recipe.
bool computes_in_double(std::span<const Tensor> tensors, const Op& op) {
  const Access access = access_of(op);
  TensorId typical = access.writes.front();
  if (const auto* update = std::get_if<op::Update>(&op)) typical = update->slots.front().weight;
  if (const auto* loss = std::get_if<op::Loss>(&op)) typical = loss->gradient;
  const auto is_double = [&](TensorId id) { return tensors[id].type == DType::F64; };
  const bool compares_values =
      std::holds_alternative<op::Map>(op) && !is_floating(tensors[typical].type);
  return compares_values ? std::any_of(access.reads.begin(), access.reads.end(), is_double)
                         : is_double(typical);
}

Access access_of(const Op& op) {
  Access access = std::visit([](const auto& each) { return uses(each); }, op);
  std::erase(access.reads, no_tensor);
  std::erase(access.writes, no_tensor);
  return access;
}

std::vector<Walk> parts_written(const Op& op, TensorId tensor) {
  std::vector<Walk> parts;
  const auto add = [&](const Strided& heads, const std::array<Index, 4>& extents) {
    if (heads.tensor == tensor) parts.emplace_back(extents, memory_order(heads.strides), heads);
  };
  if (const auto* matmul = std::get_if<op::MatMul>(&op)) {
    if (matmul->out == tensor && matmul->out_walk) parts.push_back(*matmul->out_walk);
  } else if (const auto* forward = std::get_if<op::Attention>(&op)) {
    const op::AttentionTerms& of = forward->terms;
    add(of.y, {of.batch, of.heads, of.queries, of.value_depth});
  } else if (const auto* backward = std::get_if<op::AttentionBackward>(&op)) {
    const op::AttentionTerms& of = backward->terms;
    add(backward->dq, {of.batch, of.heads, of.queries, of.depth});
    add(backward->dk, {of.batch, of.key_heads, of.keys, of.depth});
    add(backward->dv, {of.batch, of.key_heads, of.keys, of.value_depth});
  }
  return parts;
}

}  // namespace mantissa
