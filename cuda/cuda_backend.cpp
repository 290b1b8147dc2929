// The CUDA back end, and the module's entry point.
#include "cuda/gpu_steps.hpp"

namespace mantissa::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int number) : gpu_(std::make_shared<Gpu>(number)) {}

  DeviceInfo info() const override { return gpu_->info(); }

  Index free_bytes() const override {
    // The context grows as the libraries start and load their kernels.
    constexpr Index reserve = Index{512} << 20;
    return std::max<Index>(0, gpu_->memory().free - reserve);
  }

  std::optional<GpuMemory> gpu_memory() const override { return gpu_->memory(); }

  Index workspace_bytes(const Program& program, const Op& op) override {
    return cuda::workspace_bytes(program, op, *gpu_);
  }

  std::unique_ptr<Buffer> allocate(Index bytes) override {
    return std::make_unique<GpuBuffer>(gpu_, bytes);
  }

  void stop_tuning_when(const std::function<bool()>& is_stopped) override {
    gpu_->stop_tuning_when(is_stopped);
  }

  std::unique_ptr<Executable> prepare(const Program& program, Buffer& state,
                                      Buffer& arena) override {
    return std::make_unique<GpuProgram>(gpu_, program, state, arena);
  }

  std::unique_ptr<StepQueue> prepare_steps(const Program& program, Buffer& state,
                                           Buffer& arena) override {
    return std::make_unique<GpuSteps>(gpu_, program, state, arena);
  }

 private:
  std::shared_ptr<Gpu> gpu_;
};

class NvidiaGpus final : public Devices {
 public:
  std::vector<DeviceOffer> offers() const override { return offer_gpus(); }

  std::unique_ptr<Backend> open(std::size_t number, const CpuOptions& /*options*/) const override {
    return std::make_unique<CudaBackend>(static_cast<int>(number));
  }
};

}  // namespace
}  // namespace mantissa::cuda

extern "C" [[gnu::visibility("default")]] const mantissa::Devices* mantissa_devices(int version) {
  static const mantissa::cuda::NvidiaGpus gpus;
  return version == mantissa::backend_interface_version ? &gpus : nullptr;
}
