#include "cuda/attentions.hpp"

#include <fmt/core.h>

#include "cuda/libraries.hpp"

namespace mantissa::cuda {
namespace {

std::string text_of(const AttentionProblem& problem) {
  const op::AttentionTerms& terms = problem.terms;
  std::string text = fmt::format(
      "{}attention{} {}x{}/{}x{}x{}x{}/{} scale {} strides", terms.is_causal ? "causal " : "",
      problem.is_backward() ? " gradient" : "", terms.batch, terms.heads, terms.key_heads,
      terms.queries, terms.keys, terms.depth, terms.value_depth, terms.scale);
  for (const AttentionProblem::Matrices& each : problem.matrices)
    text += fmt::format(" {},{},{}", each.strides[0], each.strides[1], each.strides[2]);
  return text;
}

bool is_trusted(const AttentionProblem& problem, int architecture) {
  if (!problem.is_backward()) return true;
  // Hopper's engine does not mask the second half of a last tile of 128 keys. That gives NaN once
  // a row's scores are all below -88 (cudnn-frontend, pull request 628).
  if (architecture == 90) return problem.terms.keys % 128 != 64;
  // For sm_100 to sm_110, NVIDIA's front end does not take a deterministic engine from the
  // heuristics.
  return architecture < 100 || architecture / 10 == 12;
}

}  // namespace

std::optional<BoundEngine> bind_engine(Binding& binding, const AttentionProblem& problem,
                                       Workspace workspace, Tuner& tuner) {
  Gpu& gpu = tuner.gpu();
  if (!problem.suits_engines(gpu.info()) || !is_trusted(problem, gpu.architecture()) ||
      !has_cudnn_attention())
    return std::nullopt;
  const Range batch{0, problem.terms.batch};
  void* along =
      problem.is_backward() ? workspace.take(batch.size() * problem.rows(), DType::F32) : nullptr;
  const Index examples = problem.part_within(workspace.bytes);
  if (examples == 0) return std::nullopt;

  const auto operands_from = [&](Index first) {
    Operands operands{.workspace = workspace.rest};
    for (const AttentionProblem::Matrices& each : problem.matrices)
      operands.tensors.push_back(binding.data<Half>(each.tensor) + each.offset +
                                 first * each.strides[0]);
    operands.tensors.push_back(binding.data<float>(problem.terms.log_sums) +
                               first * problem.rows());
    if (along != nullptr) operands.tensors.push_back(along);
    return operands;
  };
  const Demand demand{problem.format, EngineKind::TensorCores, workspace.bytes};
  const auto choose = [&](Index size) {
    const AttentionProblem part = problem.with_batch(size);
    return tuner.choose(text_of(part), demand, gpu.cudnn().search(part, demand), operands_from(0));
  };
  const std::optional<Chosen> chosen = choose(examples);
  if (!chosen) return std::nullopt;
  const Index left_over = batch.size() % examples;
  const std::optional<Chosen> last = left_over == 0 ? chosen : choose(left_over);
  if (!last) return std::nullopt;
  for_each_piece(batch, examples, [&](Range part) {
    binding.add((part.size() == examples ? *chosen : *last).on(operands_from(part.begin)));
  });
  return BoundEngine::in_parts(*chosen, *last, batch.pieces(examples));
}

}  // namespace mantissa::cuda
