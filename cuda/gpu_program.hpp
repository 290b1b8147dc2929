// A program as launches on one GPU's memory.
#pragma once

#include "cuda/gpu.hpp"

namespace mantissa::cuda {

Index workspace_bytes(const Program& program, const Op& op, const Gpu& gpu);

class GpuProgram final : public Executable {
 public:
  /// Times the engines that have not been chosen before.
  GpuProgram(std::shared_ptr<Gpu> gpu, const Program& program, Buffer& state, Buffer& arena);

  std::byte* address(TensorId id) const;
  const std::vector<EngineChoice>& engines() const { return engines_; }

  /// Queues these ops.
  void launch(Range ops, cudaStream_t stream) const;
  bool run(const Gate& gate) override;
  std::vector<double> run_timed() override;

 private:
  std::shared_ptr<Gpu> gpu_;
  const Program& program_;
  std::byte* state_;
  std::byte* arena_;
  std::vector<std::vector<Launch>> launches_;  ///< By op.
  std::vector<EngineChoice> engines_;
  Event done_ = new_event(Clocked::No);
  bool has_run_ = false;
  std::vector<Graph> op_graphs_;  ///< Made only for `run_timed`.
};

}  // namespace mantissa::cuda
