// The CUDA back end, and the module's entry point.
#include "cuda/card_steps.hpp"

namespace mantissa::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int number) : card_(std::make_shared<Card>(number)) {}

  DeviceInfo info() const override { return card_->info(); }

  Index free_bytes() const override {
    // The context grows as the libraries start and load their kernels.
    constexpr Index reserve = Index{512} << 20;
    return std::max<Index>(0, card_->memory().free - reserve);
  }

  std::optional<CardMemory> card_memory() const override { return card_->memory(); }

  Index workspace_bytes(const Program& program, const Op& op) override {
    return cuda::workspace_bytes(program, op, *card_);
  }

  std::unique_ptr<Buffer> allocate(Index bytes) override {
    return std::make_unique<CardBuffer>(card_, bytes);
  }

  void stop_tuning_when(const std::function<bool()>& is_stopped) override {
    card_->stop_tuning_when(is_stopped);
  }

  std::unique_ptr<Executable> prepare(const Program& program, Buffer& state,
                                      Buffer& arena) override {
    return std::make_unique<CardProgram>(card_, program, state, arena);
  }

  std::unique_ptr<StepQueue> prepare_steps(const Program& program, Buffer& state,
                                           Buffer& arena) override {
    return std::make_unique<CardSteps>(card_, program, state, arena);
  }

 private:
  std::shared_ptr<Card> card_;
};

class NvidiaCards final : public Devices {
 public:
  std::vector<DeviceOffer> offers() const override { return offer_cards(); }

  std::unique_ptr<Backend> open(std::size_t number, int /*threads*/) const override {
    return std::make_unique<CudaBackend>(static_cast<int>(number));
  }
};

}  // namespace
}  // namespace mantissa::cuda

extern "C" [[gnu::visibility("default")]] const mantissa::Devices* mantissa_devices(int version) {
  static const mantissa::cuda::NvidiaCards cards;
  return version == mantissa::backend_interface_version ? &cards : nullptr;
}
