#include "core/numeric/dtype.hpp"

#include <cstring>

namespace mantissa {

DType storage_of(Format format) {
  switch (format) {
    case Format::FP64: return DType::F64;
    case Format::FP32:
    case Format::TF32: return DType::F32;
    case Format::FP16: return DType::F16;
    case Format::BF16:
    case Format::E4M3:
    case Format::E5M2: break;
  }
  return DType::BF16;
}

void encode(DType type, std::span<const double> values, std::byte* stored) {
  with_storage(type, [&]<class S>(std::type_identity<S>) {
    for (double value : values) {
      // Going through FP32 would round twice.
      if (is_narrow<S> && static_cast<float>(value) != value) {
        value = round_to(type == DType::F16 ? Format::FP16 : Format::BF16, value);
      }
      const auto element = value_cast<S>(value);
      std::memcpy(stored, &element, sizeof element);
      stored += sizeof element;
    }
  });
}

void decode(DType type, const std::byte* stored, std::span<double> values) {
  with_storage(type, [&]<class S>(std::type_identity<S>) {
    for (double& value : values) {
      S element{};
      std::memcpy(&element, stored, sizeof element);
      stored += sizeof element;
      value = value_cast<double>(element);
    }
  });
}

}  // namespace mantissa
