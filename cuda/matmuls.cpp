#include "cuda/matmuls.hpp"

#include <fmt/core.h>

#include "cuda/kernels/kernels.hpp"

namespace mantissa::cuda {
namespace {

std::string text_of(const op::MatMul& op) {
  return fmt::format("matmul {}{}x{}x{} {}{}{}",
                     op.batches > 1 ? fmt::format("{} of ", op.batches) : "", op.rows, op.columns,
                     op.depth, op.transpose_a ? 'T' : 'N', op.transpose_b ? 'T' : 'N',
                     op.bias == no_tensor ? "" : " before a bias");
}

}  // namespace

std::optional<BoundEngine> bind_engine(Binding& binding, const op::MatMul& op, Demand demand,
                                       std::byte* workspace, Tuner& tuner) {
  const bool emulates = demand.format != op.compute_format;
  const bool has_bias = op.bias != no_tensor;
  Workspace room{workspace, demand.workspace_bytes};
  const auto count = [&](TensorId id) { return binding[id].shape.elements(); };
  const auto place = [&](TensorId id, bool is_copied) {
    return is_copied ? Values{room.take(count(id), DType::F32)} : binding.values(id);
  };
  const Values a = place(op.a, emulates);
  const Values b = place(op.b, emulates);
  const Values out = binding.values(op.out);
  const bool is_narrow = size_of(out.type) < size_of(DType::F32);
  const Values sums = place(op.out, is_narrow && (emulates || has_bias));
  if (room.bytes < 0) return std::nullopt;

  demand.workspace_bytes = room.bytes;
  const Operands operands{a.data, b.data, sums.data, room.rest};
  const auto candidates = [&] { return tuner.gpu().cublas().candidates(op, demand); };
  const std::optional<Chosen> chosen = tuner.choose(text_of(op), demand, {candidates}, operands);
  if (!chosen) return std::nullopt;

  if (emulates) {
    bind_copy(binding, binding.values(op.a), a, count(op.a), op.compute_format);
    bind_copy(binding, binding.values(op.b), b, count(op.b), op.compute_format);
  }
  binding.add(chosen->on(operands));
  if (has_bias) {
    bind_bias(binding, sums.data, binding.values(op.bias), out, op.rows, op.columns);
  } else if (sums.data != out.data) {
    bind_copy(binding, sums, out, count(op.out), Format::FP32);
  }
  return BoundEngine{chosen->name};
}

}  // namespace mantissa::cuda
