// One NVIDIA GPU: what it is, and the stream and libraries that work on it.
#pragma once

#include <map>

#include "core/backend/backend.hpp"
#include "cuda/cublas_engines.hpp"
#include "cuda/cudnn_engines.hpp"

namespace mantissa::cuda {

/// Needs no context. Throws, with the cause and the remedy, if there is no GPU.
std::vector<DeviceOffer> offer_gpus();

class Gpu {
 public:
  /// Becomes the calling thread's current GPU.
  explicit Gpu(int number);

  const DeviceInfo& info() const { return info_; }
  /// GPUs with the same identity may share their choices of engines.
  std::string identity() const;
  /// 86 for sm_86.
  int architecture() const { return architecture_; }
  int multiprocessors() const { return multiprocessors_; }
  cudaStream_t stream() const { return stream_.get(); }

  // Each starts at its first use, so that planning stays quick.
  const Cudnn& cudnn() { return cudnn_ ? *cudnn_ : cudnn_.emplace(multiprocessors_); }
  const Cublas& cublas() { return cublas_ ? *cublas_ : cublas_.emplace(); }

  /// By problem. A deep model asks for each many times, and the libraries are slow to answer.
  std::map<std::string, std::optional<Chosen>>& built_engines() { return built_engines_; }

  void stop_tuning_when(std::function<bool()> is_stopped) { is_stopped_ = std::move(is_stopped); }
  bool is_tuning_stopped() const { return is_stopped_ && is_stopped_(); }

  GpuMemory memory() const;

 private:
  friend class GpuBuffer;

  DeviceInfo info_;
  int architecture_ = 0;
  int multiprocessors_ = 0;
  Stream stream_;
  std::optional<Cudnn> cudnn_;
  std::optional<Cublas> cublas_;
  std::map<std::string, std::optional<Chosen>> built_engines_;
  std::function<bool()> is_stopped_;
  Index buffer_bytes_ = 0;
};

class GpuBuffer final : public Buffer {
 public:
  GpuBuffer(std::shared_ptr<Gpu> gpu, Index bytes);
  ~GpuBuffer() override { gpu_->buffer_bytes_ -= bytes_; }
  GpuBuffer(const GpuBuffer&) = delete;
  GpuBuffer& operator=(const GpuBuffer&) = delete;

  static std::byte* address_of(const Buffer& buffer) {
    return dynamic_cast<const GpuBuffer&>(buffer).memory_.get();
  }

  Index allocated_bytes() const override { return bytes_; }
  void write(Index offset, std::span<const std::byte> data) override;
  void read(Index offset, std::span<std::byte> data) const override;

 private:
  std::shared_ptr<Gpu> gpu_;
  Index bytes_;
  DeviceMemory memory_;
};

}  // namespace mantissa::cuda
