// Joins neighbouring ops, so that the tensors between them need not go through memory.
#include <optional>

#include "core/compile/passes.hpp"

namespace mantissa {
namespace {

class OpFuser {
 public:
  OpFuser(Program program, bool has_epilogues)
      : program_(std::move(program)),
        has_epilogues_(has_epilogues),
        uses_(program_.tensors.size()) {
    for (const TensorId id : program_.outputs) ++uses_[program_.storage_of(id)];
    for (const Instruction& instruction : program_.instructions) {
      const Access access = access_of(instruction.op);
      for (const TensorId id : access.reads) ++uses_[program_.storage_of(id)];
      for (const TensorId id : access.writes) ++uses_[program_.storage_of(id)];
    }
  }

  Program run() && {
    std::vector<Instruction>& kept = program_.instructions;
    for (Instruction& next : std::exchange(kept, {})) {
      const std::optional<Op> joined = kept.empty() || kept.back().phase != next.phase
                                           ? std::nullopt
                                           : join(kept.back().op, next.op);
      if (!joined) {
        kept.push_back(std::move(next));
        continue;
      }
      Instruction& first = kept.back();
      if (first.parts.empty()) first.parts.push_back({first.op, first.label});
      first.op = *joined;
      first.label += " + " + next.label;
      first.parts.push_back({std::move(next.op), std::move(next.label)});
    }
    return std::move(program_);
  }

 private:
  std::optional<Op> join(const Op& first, const Op& second) const {
    const auto* norm = std::get_if<op::Normalize>(&first);
    const auto* convolution = std::get_if<op::Convolve>(&first);
    if (const auto* activation = std::get_if<op::Activate>(&second))
      return with(first, *activation);
    if (const auto* sum = std::get_if<op::Add>(&second); sum != nullptr && norm != nullptr)
      return with(*norm, *sum);
    if (const auto* statistics = std::get_if<op::BatchStatistics>(&second);
        statistics != nullptr && convolution != nullptr)
      return with(*convolution, *statistics);
    return std::nullopt;
  }

  std::optional<Op> with(Op first, const op::Activate& second) const {
    const auto append = [&](TensorId& result, Activation& own) -> std::optional<Op> {
      if (own != Activation::Identity || !only_passes(result, second.x, second.y))
        return std::nullopt;
      result = second.y;
      own = second.activation;
      return first;
    };
    if (auto* matmul = std::get_if<op::MatMul>(&first); matmul != nullptr && has_epilogues_)
      return append(matmul->out, matmul->activation);
    if (!fuses_with_norm(second.activation)) return std::nullopt;
    if (auto* bias = std::get_if<op::AddBias>(&first)) return append(bias->y, bias->activation);
    if (auto* norm = std::get_if<op::Normalize>(&first))
      return append(norm->y, norm->terms.activation);
    return std::nullopt;
  }

  std::optional<Op> with(op::Normalize first, const op::Add& second) const {
    const bool is_first = program_.storage_of(second.a) == program_.storage_of(first.y);
    const TensorId residual = is_first ? second.b : second.a;
    if (first.terms.activation != Activation::Identity || first.residual != no_tensor ||
        program_.storage_of(residual) == program_.storage_of(first.x) ||
        !only_passes(first.y, is_first ? second.a : second.b, second.sum))
      return std::nullopt;
    first.residual = residual;
    first.y = second.sum;
    return first;
  }

  std::optional<Op> with(op::Convolve first, const op::BatchStatistics& second) const {
    if (!has_epilogues_ || first.result != op::ConvResult::Output || first.output != second.x ||
        first.mean != no_tensor || program_[first.filter].shape.c != program_[first.input].shape.c)
      return std::nullopt;
    first.mean = second.mean;
    first.variance = second.variance;
    return first;
  }

  /// Whether only the second op reads what the first has written, and can work on it in place.
  bool only_passes(TensorId written, TensorId read, TensorId result) const {
    const TensorId between = program_.storage_of(written);
    return between == program_.storage_of(read) && uses_[between] == 2 &&
           program_[between].space == Space::Arena &&
           program_[written].type == program_[result].type &&
           program_[written].shape == program_[result].shape;
  }

  Program program_;
  bool has_epilogues_;
  std::vector<Index> uses_;  ///< By tensor: how often it is read or written.
};

}  // namespace

Program fuse_ops(Program program, bool has_epilogues) {
  return OpFuser(std::move(program), has_epilogues).run();
}

Program unfused(Program program) {
  for (Instruction& instruction : std::exchange(program.instructions, {})) {
    if (instruction.parts.empty()) {
      program.instructions.push_back(std::move(instruction));
      continue;
    }
    const std::vector<TensorId> results = access_of(instruction.op).writes;
    for (FusedPart& part : instruction.parts) {
      const TensorId written = access_of(part.op).writes.front();
      if (std::count(results.begin(), results.end(), written) == 0)
        program.tensors[program.storage_of(written)].offset = program[results.front()].offset;
      program.instructions.push_back(
          {std::move(part.op), std::move(part.label), instruction.phase, instruction.workspace});
    }
  }
  for (Tensor& tensor : program.tensors) {
    if (tensor.view_of != no_tensor) tensor.offset = program[tensor.view_of].offset;
  }
  return program;
}

}  // namespace mantissa
