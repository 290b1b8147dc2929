// Training steps on a GPU. The host runs a few steps ahead: while one step is replayed as a graph,
// the next batch crosses on a stream of its own, and earlier metrics lie ready in pinned memory.
#pragma once

#include <array>

#include "cuda/gpu_program.hpp"
#include "cuda/kernels/kernels.hpp"

namespace mantissa::cuda {

class GpuSteps final : public StepQueue {
 public:
  GpuSteps(const std::shared_ptr<Gpu>& gpu, const Program& program, Buffer& state, Buffer& arena);
  ~GpuSteps() override;
  GpuSteps(const GpuSteps&) = delete;
  GpuSteps& operator=(const GpuSteps&) = delete;

  Index depth() const override { return max_open; }
  Index allocated_bytes() const override { return waiting_.allocated_bytes(); }
  std::vector<EngineChoice> engines() const override { return bound_.engines(); }
  bool push(std::span<const StepInput> inputs, const Gate& gate) override;
  std::optional<DeviceTiming> pop(std::span<double> reported) override;

 private:
  static constexpr Index max_open = 3;

  struct Slot {
    PinnedMemory batch, report;
    Event start = new_event(Clocked::Yes);
    Event end = new_event(Clocked::Yes);
  };

  /// Ops in a row that are of one phase.
  struct Stretch {
    Phase phase;
    Range ops;
    Graph graph;
    Event end = new_event(Clocked::Yes);
  };

  /// Events inside the step's graph would be recorded again by the next open step before they were
  /// read. So now and then a step goes stretch by stretch, and no two such steps are open at once.
  static bool is_timed_in_parts(Index step) { return step == 0 || step % 64 == max_open; }

  void launch_ops(cudaStream_t stream);
  StepParts timed_parts(const Event& start) const;

  Slot& slot(Index step) { return slots_.at(step % slots_.size()); }
  /// Starts the inputs across, and returns the copies that will put them in their tensors.
  std::vector<Transfer> upload(std::span<const StepInput> inputs);
  std::vector<Transfer> report_into(const Slot& slot) const;

  std::shared_ptr<Gpu> gpu_;
  const Program& program_;
  GpuProgram bound_;
  bool replays_;
  Graph graph_;
  std::vector<Stretch> stretches_;
  Event ops_start_ = new_event(Clocked::Yes);
  StepParts parts_;
  GpuBuffer waiting_;
  Stream uploads_ = new_stream();
  Event uploaded_ = new_event(Clocked::No);
  Event delivered_ = new_event(Clocked::No);
  /// One more than may be open, since a step's idle time counts from the end of the one before.
  std::array<Slot, max_open + 1> slots_;
  Index pinned_bytes_ = 0;
  Index pushed_ = 0;
  Index popped_ = 0;
};

}  // namespace mantissa::cuda
