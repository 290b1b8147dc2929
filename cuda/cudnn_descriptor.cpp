#include "cuda/cudnn_descriptor.hpp"

#include <fmt/core.h>

#include <array>

#include "cuda/runtime.hpp"

namespace mantissa::cuda {
namespace {

constexpr std::string_view describing = "planning a convolution or attention";

void throw_if_out_of_memory(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED) {
    throw std::bad_alloc();
  }
}

}  // namespace

void check(cudnnStatus_t status, std::string_view doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  throw_if_out_of_memory(status);
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  fail(doing, fmt::format("{} {}", cudnnGetErrorString(status), detail.data()));
}

cudnnDataType_t data_type(Format format) {
  if (format == Format::FP64) return CUDNN_DATA_DOUBLE;
  if (format == Format::FP16) return CUDNN_DATA_HALF;
  return format == Format::BF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  check(cudnnBackendCreateDescriptor(type, &state_->raw), describing);
}

Descriptor& Descriptor::set(Name name, Type type, std::int64_t count, const void* values) {
  check(cudnnBackendSetAttribute(get(), name, type, count, values), describing);
  return *this;
}

Descriptor& Descriptor::set_integers(Name name, std::initializer_list<std::int64_t> values) {
  return set(name, CUDNN_TYPE_INT64, std::ssize(values), values.begin());
}

Descriptor& Descriptor::set(Name name, const Descriptor& part) {
  return set_all(name, {&part, 1});
}

Descriptor& Descriptor::set_all(Name name, std::span<const Descriptor> parts) {
  std::vector<cudnnBackendDescriptor_t> raw;
  for (const Descriptor& part : parts) {
    state_->needs.push_back(part.state_);
    raw.push_back(part.get());
  }
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(raw),
             static_cast<const void*>(raw.data()));
}

Descriptor& Descriptor::finalize() {
  check(cudnnBackendFinalize(get()), describing);
  return *this;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what the handle refers to
bool Descriptor::try_finalize() {
  const cudnnStatus_t status = cudnnBackendFinalize(get());
  throw_if_out_of_memory(status);
  return status == CUDNN_STATUS_SUCCESS;
}

std::vector<Descriptor> Descriptor::parts(Name name, cudnnBackendDescriptorType_t type,
                                          std::int64_t most) const {
  // cuDNN fills in descriptors that the caller has made.
  std::vector<Descriptor> parts;
  std::vector<cudnnBackendDescriptor_t> raw;
  for (std::int64_t i = 0; i < most; ++i) {
    raw.push_back(parts.emplace_back(type).get());
    parts.back().state_->needs.push_back(state_);
  }
  if (most == 0) return parts;
  const std::int64_t filled =
      read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(raw.data()));
  parts.erase(parts.begin() + std::min(filled, most), parts.end());
  return parts;
}

std::int64_t Descriptor::count_of_parts(Name name) const {
  return read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
}

std::int64_t Descriptor::read(Name name, Type type, std::int64_t most, void* values) const {
  std::int64_t count = 0;
  check(cudnnBackendGetAttribute(get(), name, type, most, &count, values), describing);
  return count;
}

}  // namespace mantissa::cuda
