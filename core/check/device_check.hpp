// Holds every op on a device against the CPU.
#pragma once

#include "core/backend/backend.hpp"

namespace mantissa {

inline constexpr std::array checked_formats{Format::FP64, Format::FP32, Format::TF32, Format::FP16,
                                            Format::BF16};

enum class Thoroughness : std::uint8_t { Quick, Full };

struct OpVerdict {
  std::string op;
  Format format;
  double error = 0;   ///< The worst difference, as a share of its tensor's largest value.
  std::string fault;  ///< A sentence; empty if it passed.
};

/// A verdict for each family of ops and each format. What the device throws becomes a fault.
std::vector<OpVerdict> check_device(Backend& device, Backend& cpu, Thoroughness thoroughness);

}  // namespace mantissa
