// The CPU back end: memory, dispatch, and the module's entry point.
#include <chrono>

#include "core/backend/backend.hpp"
#include "core/backend/cpu/features.hpp"
#include "core/backend/cpu/kernels.hpp"
#include "core/base/machine.hpp"
#include "core/base/process.hpp"

namespace mantissa::cpu {
namespace {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(Index bytes) : memory_(bytes) {}

  std::byte* data() const { return memory_.data(); }
  Index allocated_bytes() const override { return memory_.bytes(); }

  void write(Index offset, std::span<const std::byte> source) override {
    std::copy(source.begin(), source.end(), data() + offset);
  }

  void read(Index offset, std::span<std::byte> target) const override {
    std::copy_n(data() + offset, target.size(), target.begin());
  }

 private:
  MappedMemory memory_;
};

void run_op(Context& context, const Op& op, bool in_double) {
  std::visit(
      [&](const auto& each) {
        if (in_double) {
          Kernels<double>::run(context, each);
        } else {
          Kernels<float>::run(context, each);
        }
      },
      op);
}

WorkspaceLayout workspace_of(const Program& program, const Op& op, Cpu& cpu) {
  Context context(program, cpu);
  run_op(context, op, computes_in_double(program.tensors, op));
  return context.taken();
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Program& program, Cpu& cpu, std::byte* state, std::byte* arena)
      : program_(program), cpu_(cpu), state_(state), arena_(arena) {
    for (const Instruction& instruction : program.instructions) {
      in_double_.push_back(computes_in_double(program.tensors, instruction.op));
      layouts_.push_back(workspace_of(program, instruction.op, cpu));
    }
  }

  bool run(const Gate& gate) override {
    for (std::size_t i = 0; i < program_.instructions.size(); ++i) {
      if (!gate(i)) return false;
      const Instruction& instruction = program_.instructions[i];
      Context context(program_, cpu_, state_, arena_, instruction.workspace, layouts_[i]);
      run_op(context, instruction.op, in_double_[i]);
    }
    return true;
  }

  std::vector<double> run_timed() override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> times;
    auto start = Clock::now();
    const auto end_op = [&](std::size_t next) {
      const auto now = Clock::now();
      if (next > 0) times.push_back(std::chrono::duration<double, std::milli>(now - start).count());
      start = now;
      return true;
    };
    run(end_op);
    end_op(program_.instructions.size());
    return times;
  }

 private:
  const Program& program_;
  Cpu& cpu_;
  std::byte* state_;
  std::byte* arena_;
  std::vector<bool> in_double_;
  std::vector<WorkspaceLayout> layouts_;
};

/// A step is over when `push` returns.
class CpuSteps final : public StepQueue {
 public:
  CpuSteps(const Program& program, Cpu& cpu, HostBuffer& state, HostBuffer& arena)
      : program_(program),
        state_(state),
        arena_(arena),
        executable_(program, cpu, state.data(), arena.data()) {}

  Index depth() const override { return 1; }
  /// The caller's copy of the batch is in this device's memory too.
  Index allocated_bytes() const override { return program_.bytes_of(program_.inputs); }
  std::vector<EngineChoice> engines() const override { return {}; }

  bool push(std::span<const StepInput> inputs, const Gate& gate) override {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      arena_.write(program_[program_.inputs[i]].offset, inputs[i].bytes);
    }
    return executable_.run(gate);
  }

  std::optional<DeviceTiming> pop(std::span<double> reported) override {
    for (const TensorId id : program_.reported) {
      const Tensor& tensor = program_[id];
      (tensor.space == Space::State ? state_ : arena_)
          .read(tensor.offset, std::as_writable_bytes(reported.first(tensor.shape.elements())));
      reported = reported.subspan(tensor.shape.elements());
    }
    return std::nullopt;
  }

 private:
  const Program& program_;
  HostBuffer& state_;
  HostBuffer& arena_;
  CpuExecutable executable_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options)
      : cpu_{ThreadPool(options.threads), available(options.bf16)} {}

  DeviceInfo info() const override {
    return describe_cpu(static_cast<int>(cpu_.pool.threads()), cpu_.bf16);
  }
  Index free_bytes() const override { return free_host_memory(); }
  std::optional<GpuMemory> gpu_memory() const override { return std::nullopt; }

  bool has_epilogues() const override { return true; }
  bool has_strided_matmuls() const override { return true; }

  Index workspace_bytes(const Program& program, const Op& op) override {
    return workspace_of(program, op, cpu_).bytes();
  }

  std::unique_ptr<Buffer> allocate(Index bytes) override {
    return std::make_unique<HostBuffer>(bytes);
  }

  std::unique_ptr<Executable> prepare(const Program& program, Buffer& state,
                                      Buffer& arena) override {
    return std::make_unique<CpuExecutable>(program, cpu_, dynamic_cast<HostBuffer&>(state).data(),
                                           dynamic_cast<HostBuffer&>(arena).data());
  }

  std::unique_ptr<StepQueue> prepare_steps(const Program& program, Buffer& state,
                                           Buffer& arena) override {
    return std::make_unique<CpuSteps>(program, cpu_, dynamic_cast<HostBuffer&>(state),
                                      dynamic_cast<HostBuffer&>(arena));
  }

 private:
  Cpu cpu_;
};

class Processor final : public Devices {
 public:
  std::vector<DeviceOffer> offers() const override {
    return {{describe_cpu(usable_cores(), available(CpuBf16::Auto))}};
  }

  std::unique_ptr<Backend> open(std::size_t /*number*/, const CpuOptions& options) const override {
    return std::make_unique<CpuBackend>(options);
  }
};

}  // namespace
}  // namespace mantissa::cpu

extern "C" [[gnu::visibility("default")]] const mantissa::Devices* mantissa_devices(int version) {
  static const mantissa::cpu::Processor processor;
  return version == mantissa::backend_interface_version ? &processor : nullptr;
}
