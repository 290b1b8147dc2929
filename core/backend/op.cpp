#include "core/backend/op.hpp"

namespace mantissa {
namespace {

Access uses(const op::Convert& op) {
  return {{op.x}, {op.y}};
}

Access uses(const op::Quantize& op) {
  return {{op.x}, {op.y}, op.x};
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
requires std::is_same_v<decltype(Convolution::result), op::ConvResult> Access
uses(const Convolution& op) {
  if (op.result == op::ConvResult::Output) return {{op.input, op.filter}, {op.output}};
  if (op.result == op::ConvResult::Input) return {{op.output, op.filter}, {op.input}};
  return {{op.input, op.output}, {op.filter}};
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
  return {{op.x, terms.mean, terms.variance, terms.gamma, terms.beta}, {op.y}, op.x};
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
  Access access{{op.control}, {op.control}};
  for (const op::UpdateSlot& slot : op.slots) {
    access.reads.push_back(slot.gradient);
    for (const TensorId kept : {slot.weight, slot.master, slot.first_moment, slot.second_moment}) {
      access.reads.push_back(kept);
      access.writes.push_back(kept);
    }
  }
  return access;
}

}  // namespace

Access access_of(const Op& op) {
  Access access = std::visit([](const auto& each) { return uses(each); }, op);
  std::erase(access.reads, no_tensor);
  std::erase(access.writes, no_tensor);
  return access;
}

}  // namespace mantissa
